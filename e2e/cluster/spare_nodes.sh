# shellcheck shell=bash
# spare-slurmd-NAME is a slurmd on the control host, for a Slurm node that has no Node of its own.

family_spare_nodes() {
  [[ $1 == spare-slurmd-* ]] || return 1
  STARTER=(run_spare_slurmd "${1#spare-slurmd-}")
}

# run_spare_slurmd NAME ARG...: slurm.conf must give it NodeAddr=control and a Port of its own.
run_spare_slurmd() {
  local conf=$STATE/slurm/$1.conf
  sed -e "s|^SlurmdSpoolDir=.*|SlurmdSpoolDir=/run/$1|" \
    -e "s|^SlurmdPidFile=.*|SlurmdPidFile=/run/$1.pid|" "$STATE/slurm/slurm.conf" >"$conf"
  daemon "spare-slurmd-$1" slurmd -D -f "$conf" -N "$@"
  await_daemon "spare-slurmd-$1" slurm_node_responds "$1"
}
