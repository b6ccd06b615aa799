# Two pods of four GPUs each, in one NVLink block and one IMEX domain. NVIDIA's DRA driver makes the
# claim template from the ComputeDomain. It needs Slurm 24.11 with topology/block.
apiVersion: resource.nvidia.com/v1beta1
kind: ComputeDomain
metadata:
  name: training
spec:
  numNodes: 2
  channel:
    resourceClaimTemplate: {name: training-channel}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: training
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
      resourceClaims:
      - {name: channel, resourceClaimTemplateName: training-channel}
      containers:
      - name: worker
        image: busybox:stable
        command: [sh, -c, 'echo /dev/nvidia[0-9]* /dev/nvidia-caps-imex-channels/* $DOMAIN_ID']
        resources:
          requests: {cpu: "1", memory: 64Mi}
          limits: {nvidia.com/gpu: 4}
          claims: [{name: channel}]
