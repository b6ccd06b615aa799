# shellcheck shell=bash
# exec [--node NODE] [--user UID] CMD...
#   Runs kubectl, helm, squeue, sbatch, nft or any other command in the cluster.
require_cluster
host=control user=()
while [[ ${1:-} == --node || ${1:-} == --user ]]; do
  (($# > 1)) || die "$1 needs a value"
  if [[ $1 == --node ]]; then host=$2; else user=(setpriv --reuid "$2" --regid "$2" --clear-groups); fi
  shift 2
done
(($#)) || die "exec needs a command, as in ./dev exec squeue"
if [[ $host == control ]]; then
  enter_words control
  exec "${ENTER[@]}" "${user[@]}" "$@"
fi
on_node "$host" "${user[@]}" "$@"
