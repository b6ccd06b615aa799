# A pod that Slurm places. Follow it with `kubectl logs hello`, `squeue` and `sacct`.
apiVersion: v1
kind: Pod
metadata:
  name: hello
spec:
  schedulerName: slurm-scheduler
  # Must be less than Slurm's KillWait minus 5 s, so that the pod is gone before its node is reused.
  terminationGracePeriodSeconds: 10
  restartPolicy: Never
  containers:
  - name: hello
    image: busybox:stable
    command: [sh, -c, 'echo "Hello from $NODE, as Slurm job $JOB"; sleep 5']
    env:
    - name: NODE
      valueFrom: {fieldRef: {fieldPath: spec.nodeName}}
    - name: JOB
      valueFrom: {fieldRef: {fieldPath: "metadata.annotations['sunk.coreweave.com/slurm-job-id']"}}
    resources:
      requests: {cpu: "1", memory: 128Mi}
