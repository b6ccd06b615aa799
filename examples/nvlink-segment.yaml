# Two pods of four GPUs each, inside one NVLink block. It needs Slurm 24.11 with topology/block, as
# in `./dev up --slurm 24.11`. A segment makes the Job a gang.
apiVersion: batch/v1
kind: Job
metadata:
  name: segment
spec:
  completionMode: Indexed
  completions: 2
  parallelism: 2
  template:
    metadata:
      annotations:
        sunk.coreweave.com/segment: "2"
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
          limits: {nvidia.com/gpu: 4}
