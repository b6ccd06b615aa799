# shellcheck shell=bash
# stop NAME
#   Ends a component with SIGTERM, and exits with its status.
require_cluster
find_starter "${1:-}"
running "$1" || die "$1 is not running"
halt "$1" TERM
exit "$(<"$STATE/run/$1.exit")"
