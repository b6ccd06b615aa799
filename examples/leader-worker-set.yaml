# Two groups that each serve one model from two nodes of one block. Each group is a gang. It needs
# the LeaderWorkerSet controller, and for `segment` a Slurm with topology/block.
apiVersion: leaderworkerset.x-k8s.io/v1
kind: LeaderWorkerSet
metadata:
  name: llm
spec:
  replicas: 2
  # Under LeaderReady, or with exclusive placement, the workers would wait for a leader that waits
  # for them.
  startupPolicy: LeaderCreated
  leaderWorkerTemplate:
    size: 2
    workerTemplate:
      metadata:
        annotations:
          sunk.coreweave.com/segment: "2"
      spec:
        schedulerName: slurm-scheduler
        terminationGracePeriodSeconds: 10
        tolerations:
        - {key: sunk.coreweave.com/lock, operator: Exists}
        containers:
        - name: server
          # It stands in for one part of a model server.
          image: busybox:stable
          command: [sh, -c, 'trap "exit 0" TERM; sleep 86400 & wait']
          resources:
            requests: {cpu: "1", memory: 64Mi}
            limits: {nvidia.com/gpu: 4}
