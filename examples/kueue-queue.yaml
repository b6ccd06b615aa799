# Kueue decides when a Job may have pods, and Slurm then decides where and when they run. So a team
# can be held to a quota in Kubernetes, and still waits its turn among Slurm's jobs. Leave Kueue's
# waitForPodsReady off, or give it a long timeout: an eviction costs the Job its place in Slurm's queue.
#
# Run against: the controller of Kueue 0.19.2, with Kubernetes 1.34 and Slurm 24.11. That was by
# hand; the tests have no Kueue.
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata:
  name: slurm
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata:
  name: team
spec:
  namespaceSelector: {}
  resourceGroups:
  - coveredResources: [cpu, memory]
    flavors:
    - name: slurm
      resources:
      - {name: cpu, nominalQuota: 2}
      - {name: memory, nominalQuota: 1Gi}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata:
  name: team
spec:
  clusterQueue: team
---
apiVersion: batch/v1
kind: Job
metadata:
  generateName: queued-
  labels: {kueue.x-k8s.io/queue-name: team}
spec:
  suspend: true
  completions: 2
  parallelism: 2
  template:
    metadata:
      annotations: {berth.slurm/gang: "true"}
    spec:
      schedulerName: slurm-scheduler
      terminationGracePeriodSeconds: 10
      restartPolicy: Never
      tolerations:
      - {key: sunk.coreweave.com/lock, operator: Exists}
      containers:
      - name: worker
        image: busybox:stable
        command: [sleep, "10"]
        resources:
          requests: {cpu: "1", memory: 64Mi}
