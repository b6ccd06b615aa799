# A small launcher and two workers that each have four GPUs, as the MPI and Ray operators make them.
# The three start together on two nodes. It needs the PodGroup CRD, but no controller for it.
apiVersion: scheduling.x-k8s.io/v1alpha1
kind: PodGroup
metadata:
  name: mpi
spec:
  minMember: 3
---
apiVersion: batch/v1
kind: Job
metadata:
  name: mpi-launcher
spec:
  template:
    metadata:
      labels: {app: mpi, scheduling.x-k8s.io/pod-group: mpi}
    spec:
      schedulerName: slurm-scheduler
      terminationGracePeriodSeconds: 10
      restartPolicy: Never
      tolerations:
      - {key: sunk.coreweave.com/lock, operator: Exists}
      containers:
      - name: launcher
        image: busybox:stable
        command: [sh, -c, 'echo mpirun --host "$NODES" train']
        env:
        - name: NODES
          valueFrom: {fieldRef: {fieldPath: "metadata.annotations['berth.slurm/nodes']"}}
        resources:
          requests: {cpu: 100m, memory: 64Mi}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: mpi-workers
spec:
  completions: 2
  parallelism: 2
  template:
    metadata:
      labels: {app: mpi, scheduling.x-k8s.io/pod-group: mpi}
    spec:
      schedulerName: slurm-scheduler
      terminationGracePeriodSeconds: 10
      restartPolicy: Never
      tolerations:
      - {key: sunk.coreweave.com/lock, operator: Exists}
      containers:
      - name: worker
        # It stands in for a worker that waits for the launcher.
        image: busybox:stable
        command: [sleep, "2"]
        resources:
          requests: {cpu: "4", memory: 64Mi}
          limits: {nvidia.com/gpu: 4}
