# shellcheck shell=bash
# cloud resume|suspend
#   Boots or removes the cloud node n5. Slurm calls this, in a cluster with --cloud-node.
require_cluster
[[ ${1:-} =~ ^(resume|suspend)$ ]] || die "cloud takes resume or suspend, not '${1:-}'"
"$1_cloud_node"
