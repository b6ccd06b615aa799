# shellcheck shell=bash
# pause NAME
#   Freezes a daemon with SIGSTOP.
require_cluster
! is_node "${1:-}" || die "pause a node's daemon, such as kubelet-$1 or slurmd-$1"
signal_component "${1:-}" STOP
