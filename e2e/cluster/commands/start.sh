# shellcheck shell=bash
# start [--no-wait] NAME [--config FILE]... [ARG...]
#   Starts a component. Without arguments it gets those of its last start. With --no-wait a
#   scheduler need not become ready.
require_cluster
[[ ${1:-} != --no-wait ]] || { NO_WAIT=1 && shift; }
find_starter "${1:-}"
if (($# > 1)); then
  ! running "$1" || die "$1 is running; change its arguments with ./dev restart"
  remember_arguments "$@"
fi
launch "$1"
