# shellcheck shell=bash
# resume NAME
#   Lets a paused daemon go on.
require_cluster
signal_component "${1:-}" CONT
