# shellcheck shell=bash
# chaos [--minutes N] [--seed S]
#   Churns pods and batch jobs on a cluster of its own while it kills components and cuts links,
#   by default for 20 minutes. Then it audits the outcome from outside Berth.
export BERTH_CHAOS_MINUTES=20 BERTH_CHAOS_SEED=$RANDOM
while (($#)); do
  [[ $1 == --minutes || $1 == --seed ]] || die "chaos has no option '$1'; see ./dev help"
  [[ ${2:-} =~ ^[1-9][0-9]{0,7}$ ]] || die "$1 takes a whole number above 0, not '${2:-}'"
  if [[ $1 == --seed ]]; then BERTH_CHAOS_SEED=$2; else BERTH_CHAOS_MINUTES=$2; fi
  shift 2
done
export BERTH_SUITE_TIME_LIMIT=$((BERTH_CHAOS_MINUTES + 15))m
output=$(results_folder)/chaos/output
say "$BERTH_CHAOS_MINUTES minutes of chaos with seed $BERTH_CHAOS_SEED; see $output"
"$ROOT/dev" e2e chaos
grep ^chaos: "$output"
