# A pod that asks for two large GPUs by a claim. It needs a DRA driver, as in `./dev up --dra`.
# Without the selector, `limits: {nvidia.com/gpu: 2}` does the same.
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata:
  name: two-large-gpus
spec:
  spec:
    devices:
      requests:
      - name: gpus
        exactly:
          deviceClassName: gpu.nvidia.com
          count: 2
          selectors:
          - cel:
              expression: device.capacity['gpu.nvidia.com'].memory.isGreaterThan(quantity('40Gi'))
---
apiVersion: v1
kind: Pod
metadata:
  name: gpu-claim
spec:
  schedulerName: slurm-scheduler
  terminationGracePeriodSeconds: 10
  restartPolicy: Never
  tolerations:
  - {key: sunk.coreweave.com/lock, operator: Exists}
  resourceClaims:
  - {name: gpus, resourceClaimTemplateName: two-large-gpus}
  containers:
  - name: main
    image: busybox:stable
    command: [sh, -c, 'echo /dev/nvidia[0-9]*']
    resources:
      requests: {cpu: "1", memory: 64Mi}
      claims: [{name: gpus}]
