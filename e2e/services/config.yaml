gracePeriod: {overKillWait: shorten}
profileConfig:
  holding:
    gracePeriod: {overKillWait: hold}
