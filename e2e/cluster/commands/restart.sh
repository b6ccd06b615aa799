# shellcheck shell=bash
# restart NAME [--config FILE]... [ARG...]
#   Stops a component and starts it with these arguments added to those that `up` gave it.
require_cluster
find_starter "${1:-}"
remember_arguments "$@"
halt "$1" TERM
launch "$1"
