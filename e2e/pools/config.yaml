profileConfig:
  sandbox:
    pool: {idleTimeout: 2s}
