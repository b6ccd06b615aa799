# Two replicas with a GPU each. They take two minutes to drain, and are replaced one after another
# ahead of their time limit. Berth must have `gracePeriod.overKillWait: shorten` or `hold`.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: model
spec:
  replicas: 2
  selector:
    matchLabels: {app: model}
  template:
    metadata:
      labels: {app: model}
      annotations:
        sunk.coreweave.com/timeout: 24h
        berth.slurm/before-time-limit: replace
    spec:
      schedulerName: slurm-scheduler
      terminationGracePeriodSeconds: 120
      tolerations:
      - {key: sunk.coreweave.com/lock, operator: Exists}
      containers:
      - name: server
        # It stands in for a model server.
        image: busybox:stable
        command: [sh, -c, 'trap "exit 0" TERM; httpd -f -p 8000 & wait']
        readinessProbe:
          tcpSocket: {port: 8000}
          periodSeconds: 2
        resources:
          requests: {cpu: "1", memory: 64Mi}
          limits: {nvidia.com/gpu: 1}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: model
spec:
  minAvailable: 1
  selector:
    matchLabels: {app: model}
---
apiVersion: v1
kind: Service
metadata:
  name: model
spec:
  selector: {app: model}
  ports: [{port: 8000}]
