# shellcheck shell=bash
# upgrade-slurm RELEASE
#   Upgrades slurmdbd and slurmctld, which keep their state. Nodes and commands stay as they are.
check_release "${1:-}"
require_cluster
[[ $1 > ${CONTROLLER_RELEASE:-$SLURM_RELEASE} ]] ||
  die "the controller is ${CONTROLLER_RELEASE:-$SLURM_RELEASE}; name a newer release than that"
install_slurm "$1"
for name in slurmctld slurmdbd; do halt "$name" TERM; done
CONTROLLER_RELEASE=$1
echo "CONTROLLER_RELEASE=$1" >>"$STATE/settings"
for name in slurmdbd slurmctld; do launch "$name"; done
