# A Ray cluster with a CPU head and two GPU workers, which start together in one heterogeneous job.
# It needs KubeRay and the PodGroup CRD. Change the partitions to your own.
#
# Run against: KubeRay 1.7.0's CRD, which accepts it. The tests make its pods themselves, with busybox
# in Ray's place, on Slurm 24.11. Neither the operator nor Ray has been run.
apiVersion: scheduling.x-k8s.io/v1alpha1
kind: PodGroup
metadata:
  name: ray
spec:
  # Workers beyond these, such as the autoscaler's, get a job each.
  minMember: 3
---
apiVersion: ray.io/v1
kind: RayCluster
metadata:
  name: ray
spec:
  headGroupSpec:
    # Ray runs no tasks on the head.
    rayStartParams: {num-cpus: "0"}
    template:
      metadata:
        labels: {scheduling.x-k8s.io/pod-group: ray}
        annotations: {sunk.coreweave.com/partition: sandboxes}
      spec:
        schedulerName: slurm-scheduler
        terminationGracePeriodSeconds: 10
        tolerations:
        - {key: sunk.coreweave.com/lock, operator: Exists}
        containers:
        - name: head
          image: rayproject/ray:2.52.0
          resources:
            requests: {cpu: "1", memory: 2Gi}
  workerGroupSpecs:
  - groupName: gpu
    replicas: 2
    minReplicas: 2
    maxReplicas: 2
    rayStartParams: {}
    template:
      metadata:
        labels: {scheduling.x-k8s.io/pod-group: ray}
        annotations: {sunk.coreweave.com/partition: hpc-prod}
      spec:
        schedulerName: slurm-scheduler
        terminationGracePeriodSeconds: 10
        tolerations:
        - {key: sunk.coreweave.com/lock, operator: Exists}
        containers:
        - name: worker
          image: rayproject/ray:2.52.0-gpu
          resources:
            requests: {cpu: "2", memory: 4Gi}
            limits: {nvidia.com/gpu: 1}
