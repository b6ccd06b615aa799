#!/bin/bash
# sandboxes.sbatch COUNT [KUBECONFIG]: prints the milliseconds until that many new sandboxes have each
# answered an exec. With no kubeconfig it asks Berth for one.
#SBATCH --mem=1G
set -euo pipefail
began=${EPOCHREALTIME/./}
KUBECONFIG=${2:-$(berth kubeconfig)}
export KUBECONFIG

for ((index = 1; index <= $1; index++)); do
  cat <<END
---
apiVersion: v1
kind: Pod
metadata:
  name: sandbox-$index
  labels: {sandbox: "true"}
  annotations: {berth.slurm/pool: "true", berth.slurm/parent-placement: anywhere}
spec:
  terminationGracePeriodSeconds: 2
  automountServiceAccountToken: false
  containers:
  - name: sandbox
    image: busybox:stable
    command: [sh, -c, 'trap exit TERM; sleep 3600 & wait']
    resources: {requests: {cpu: 250m, memory: 32Mi}}
END
done | kubectl create --validate=false --filename - >/dev/null

# kubectl wait would open a watch for each pod in turn, and take longer than they do.
while [[ $(kubectl get pods --field-selector status.phase!=Running --output name) ]]; do
  ((SECONDS < 300)) || exit 1
  sleep 0.25
done
seq "$1" | xargs --max-procs=4 -I {} kubectl exec "sandbox-{}" -- true
echo $(((${EPOCHREALTIME/./} - began) / 1000))
kubectl delete pods --selector sandbox --wait=false >/dev/null
