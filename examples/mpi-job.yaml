# A small launcher and two workers that each have four GPUs, as the MPI and Ray operators make them.
# The three start together on two nodes. It needs the PodGroup CRD, but no controller for it.
apiVersion: scheduling.x-k8s.io/v1alpha1
kind: PodGroup
metadata:
  name: mpi
spec:
  minMember: 3
---
# It gives the workers' pods their names in DNS: mpi-workers-0.mpi and mpi-workers-1.mpi.
apiVersion: v1
kind: Service
metadata:
  name: mpi
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {app: mpi}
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
        command: [echo, mpirun, --host, "mpi-workers-0.mpi,mpi-workers-1.mpi", train]
        resources:
          requests: {cpu: 100m, memory: 64Mi}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: mpi-workers
spec:
  completionMode: Indexed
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
      subdomain: mpi
      containers:
      - name: worker
        # It stands in for a worker that waits for the launcher.
        image: busybox:stable
        command: [sleep, "2"]
        resources:
          requests: {cpu: "4", memory: 64Mi}
          limits: {nvidia.com/gpu: 4}
