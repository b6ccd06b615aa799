# Each namespace imposes a profile from config.yaml. Neither workload names Berth.
apiVersion: v1
kind: Namespace
metadata:
  name: team-research
  labels:
    berth.slurm/profile: research
---
apiVersion: v1
kind: Namespace
metadata:
  name: team-prod
  labels:
    berth.slurm/profile: prod
---
apiVersion: batch/v1
kind: Job
metadata: {name: experiment, namespace: team-research}
spec:
  template:
    metadata:
      annotations:
        sunk.coreweave.com/user-id: "2001"
    spec:
      restartPolicy: Never
      containers:
      - {name: main, image: "busybox:stable", command: [echo, done]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: inference, namespace: team-prod}
spec:
  selector:
    matchLabels: {app: inference}
  template:
    metadata:
      labels: {app: inference}
    spec:
      containers:
      - name: main
        image: busybox:stable
        command: [sh, -c, "trap 'exit 0' TERM; sleep 3600 & wait"]
        resources:
          requests: {cpu: 2, memory: 128Mi}
