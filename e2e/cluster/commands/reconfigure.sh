# shellcheck shell=bash
# reconfigure FILE
#   Restarts the scheduler and the webhook as if `up` had been given --config FILE.
[[ -r ${1:-} ]] || die "reconfigure needs a readable file, not '${1:-}'"
require_cluster
for name in scheduler webhook; do halt "$name" TERM; done
cat "$1" >"$STATE/berth/added.yaml"
for name in scheduler webhook; do launch "$name"; done
