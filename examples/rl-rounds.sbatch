#!/bin/bash
# A reinforcement-learning job that makes fresh sandboxes in each round, runs an episode in each,
# and deletes them. They run inside this job's own allocation, and end with it.
# It needs kubectl and berth on the compute node: see docs/use/sandboxes.md. Submit it with sbatch.
#SBATCH --job-name=rl
#SBATCH --exclusive
#SBATCH --cpus-per-task=2
#SBATCH --mem=1G
set -euo pipefail
rounds=${1:-3} sandboxes=${2:-20}
KUBECONFIG=$(berth kubeconfig)
export KUBECONFIG

# manifest NAME ROUND
manifest() {
  cat <<END
---
apiVersion: v1
kind: Pod
metadata:
  name: $1
  labels: {rl-round: $2}
  annotations:
    berth.slurm/pool: "true" # For a job that shares its node, and so has its sandboxes beside it.
spec:
  terminationGracePeriodSeconds: 2
  automountServiceAccountToken: false
  containers:
  - name: sandbox
    image: busybox:stable
    # It exits on SIGTERM, so that its seat is free as soon as it is deleted.
    command: [sh, -c, 'trap exit TERM; sleep 86400 & wait']
    resources:
      requests: {cpu: 100m, memory: 32Mi}
END
}

for ((number = 1; number <= rounds; number++)); do
  round=rl-$SLURM_JOB_ID-$number
  for ((index = 1; index <= sandboxes; index++)); do manifest "$round-$index" "$round"; done |
    kubectl create --filename - >/dev/null
  kubectl wait --for=condition=Ready --timeout=300s pod --selector "rl-round=$round" >/dev/null

  reward=0
  for ((index = 1; index <= sandboxes; index++)); do
    reward=$((reward + $(kubectl exec "$round-$index" -- expr "$index" '*' "$number")))
  done
  echo "round $number: reward $reward"

  # Not --force: Berth would then have to keep each seat for the grace period and 10 s.
  kubectl delete pod --selector "rl-round=$round" --wait=false >/dev/null
done
