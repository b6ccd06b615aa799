# shellcheck shell=bash
# From a Slurm job's asking for sandboxes to all of them answering an exec, on real kubelets.

# As an operator would set a user up for kube-scheduler.
give_plain_access() {
  quietly kube create namespace plain
  quietly kube --namespace plain create rolebinding user --clusterrole edit --user user2001
  write_kubeconfig plain /CN=user2001 "$CONTROL_ADDRESS"
  kube --kubeconfig "$STATE/plain.kubeconfig" config view --flatten |
    install --owner 2001 --mode 600 /dev/stdin "$STATE/shared/plain.kubeconfig"
  quietly kube --kubeconfig "$STATE/shared/plain.kubeconfig" config set-context local --namespace plain
  await "the namespace's service account" kube --namespace plain get serviceaccount default
}

sandboxes_are_gone() { [[ -z $(kube get pods --all-namespaces --selector sandbox --output name) ]]; }

# time_sandboxes CONTESTANT PODS [KUBECONFIG]
time_sandboxes() {
  local home=$STATE/shared/home
  install --directory --owner 2001 "$home"
  "$ROOT/dev" exec --user 2001 env --chdir="$home" --unset=KUBECONFIG --unset=KUBECACHEDIR HOME="$home" \
    sbatch --quiet --wait --output "$home/result" /dev/stdin "${@:2}" <"$ROOT/bench/sandboxes.sbatch" ||
    die "the job that makes sandboxes failed: $(<"$home/result")"
  record sandboxes "$1" "[$(tail -n 1 "$home/result")]"
  await "the sandboxes to go" sandboxes_are_gone
}

# measure_sandboxes ROUNDS PODS
measure_sandboxes() {
  local round
  launch issuer
  give_plain_access
  for ((round = 1; round <= $1; round++)); do
    time_sandboxes berth_shipped "$2"
    start_contestant kube_tuned
    time_sandboxes kube_tuned "$2" "$STATE/shared/plain.kubeconfig"
    halt kube-scheduler TERM
  done
}
