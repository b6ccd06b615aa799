# The DeviceClasses of NVIDIA's DRA driver that the fake one has devices for.
apiVersion: resource.k8s.io/v1
kind: DeviceClass
metadata: {name: gpu.nvidia.com}
spec:
  extendedResourceName: nvidia.com/gpu
  selectors:
  - cel:
      expression: >-
        device.driver == 'gpu.nvidia.com' && device.attributes['gpu.nvidia.com'].type == 'gpu'
---
apiVersion: resource.k8s.io/v1
kind: DeviceClass
metadata: {name: compute-domain-default-channel.nvidia.com}
spec:
  selectors:
  - cel:
      expression: >-
        device.driver == 'compute-domain.nvidia.com' &&
        device.attributes['compute-domain.nvidia.com'].type == 'channel' &&
        device.attributes['compute-domain.nvidia.com'].id == 0
