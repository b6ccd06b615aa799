# A pod that runs until Slurm preempts it, and then has its grace period to save its work.
# Change the partition and the user to yours.
apiVersion: v1
kind: Pod
metadata:
  name: preemptible
  annotations:
    sunk.coreweave.com/partition: hpc-prod
    sunk.coreweave.com/user-id: "2001"
spec:
  schedulerName: slurm-scheduler
  terminationGracePeriodSeconds: 10
  restartPolicy: Never
  containers:
  - name: worker
    image: busybox:stable
    command:
    - sh
    - -c
    - |
      trap 'echo "$(date +%T) told to stop; saving"; sleep 3; echo "$(date +%T) saved"; exit' TERM
      echo "$(date +%T) working"
      sleep 86400 &
      wait
    resources:
      requests: {cpu: "2", memory: 256Mi}
