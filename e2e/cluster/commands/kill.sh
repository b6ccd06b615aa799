# shellcheck shell=bash
# kill NAME
#   Ends a component with SIGKILL. For a node, that is a power cut.
require_cluster
find_starter "${1:-}"
halt "$1" KILL
