#!/bin/bash
# A job that makes a sandbox with Kubernetes' official Python client, and runs a command in it.
# It needs berth and that client on the compute node: see docs/use/sandboxes.md. Submit it with sbatch.
#SBATCH --job-name=python
#SBATCH --exclusive
#SBATCH --mem=1G
set -euo pipefail
KUBECONFIG=$(berth kubeconfig)
export KUBECONFIG

python3 - <<'END'
import time
from kubernetes import client, config, stream

config.load_kube_config()
namespace = config.list_kube_config_contexts()[1]["context"]["namespace"]
api = client.CoreV1Api()
container = {"name": "sandbox", "image": "busybox:stable", "command": ["sleep", "86400"]}
pod = api.create_namespaced_pod(namespace, {
    "metadata": {"generateName": "sandbox-"},
    "spec": {"terminationGracePeriodSeconds": 2, "containers": [container]},
})
while api.read_namespaced_pod(pod.metadata.name, namespace).status.phase == "Pending":
    time.sleep(0.2)
print(stream.stream(api.connect_get_namespaced_pod_exec, pod.metadata.name, namespace, stdout=True,
                    command=["sh", "-c", "echo the sandbox is in job $SLURM_JOB_ID"]), end="")
END
