# torchrun on two nodes. Each pod learns its rank, the gang's size and rank 0's node from its Binding.
apiVersion: batch/v1
kind: Job
metadata:
  name: torchrun
spec:
  completions: 2
  parallelism: 2
  template:
    metadata:
      annotations:
        berth.slurm/gang: "true"
    spec:
      schedulerName: slurm-scheduler
      terminationGracePeriodSeconds: 10
      restartPolicy: Never
      # So that rank 0 can be reached under its Node's name.
      hostNetwork: true
      tolerations:
      - {key: sunk.coreweave.com/lock, operator: Exists}
      containers:
      - name: worker
        image: pytorch/pytorch
        command:
        - sh
        - -c
        - >-
          exec torchrun --nnodes="$GANG_SIZE" --node-rank="$GANG_RANK"
          --master-addr="${GANG_NODES%%,*}" --master-port=29500 --no-python python -c
          'import torch.distributed as d; d.init_process_group("gloo"); d.barrier();
          print("rank", d.get_rank(), "of", d.get_world_size())'
        ports: [{containerPort: 29500}]
        env:
        - name: GANG_RANK
          valueFrom: {fieldRef: {fieldPath: "metadata.annotations['berth.slurm/rank']"}}
        - name: GANG_SIZE
          valueFrom: {fieldRef: {fieldPath: "metadata.annotations['berth.slurm/size']"}}
        - name: GANG_NODES
          valueFrom: {fieldRef: {fieldPath: "metadata.annotations['berth.slurm/nodes']"}}
        resources:
          requests: {cpu: "1", memory: 1Gi}
