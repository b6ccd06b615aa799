# The label is all that this pod knows of Slurm. The profile in config.yaml supplies the rest.
apiVersion: v1
kind: Pod
metadata:
  name: sandbox
  labels:
    berth.slurm/profile: slurm
spec:
  containers:
  - name: main
    image: busybox:stable
    command: [sh, -c, "trap 'exit 0' TERM; sleep 3600 & wait"]
    resources:
      requests: {cpu: 500m, memory: 64Mi}
