#!/bin/bash
# A training job that runs untrusted code in a sandbox pod beside it. The pod takes this job's user,
# account and partition, runs on one of its nodes, and is deleted when the job ends.
# It needs kubectl and berth on the compute node: see docs/use/sandboxes.md. Submit it with sbatch.
#SBATCH --job-name=training
#SBATCH --exclusive=user
#SBATCH --cpus-per-task=2
#SBATCH --mem=1G
set -euo pipefail
KUBECONFIG=$(berth kubeconfig)
export KUBECONFIG

sandbox=sandbox-$SLURM_JOB_ID
kubectl create --filename - <<END
apiVersion: v1
kind: Pod
metadata:
  name: $sandbox
spec:
  terminationGracePeriodSeconds: 2
  automountServiceAccountToken: false
  containers:
  - name: sandbox
    image: busybox:stable
    command: [sleep, "86400"]
    resources:
      requests: {cpu: "1", memory: 64Mi}
END
kubectl wait --for=condition=Ready --timeout=120s "pod/$sandbox"

node=$(kubectl get pod "$sandbox" --output 'jsonpath={.spec.nodeName}')
answer=$(kubectl exec "$sandbox" -- expr 6 '*' 7)
echo "the sandbox on $node answers $answer to the job on $SLURMD_NODENAME"
