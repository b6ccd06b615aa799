# Three pods that start together, on three nodes of one Slurm job, or not at all.
apiVersion: batch/v1
kind: Job
metadata:
  name: gang
spec:
  completionMode: Indexed
  completions: 3
  parallelism: 3
  template:
    metadata:
      annotations:
        berth.slurm/gang: "true"
    spec:
      schedulerName: slurm-scheduler
      terminationGracePeriodSeconds: 10
      restartPolicy: Never
      tolerations:
      - {key: sunk.coreweave.com/lock, operator: Exists}
      containers:
      - name: worker
        image: busybox:stable
        command: [sh, -c, 'echo "rank $JOB_COMPLETION_INDEX on $NODE"']
        env:
        - {name: NODE, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
        resources:
          requests: {cpu: "1", memory: 64Mi}
