# shellcheck shell=bash
# With `up --external-nodes`, n3 and n4 have no slurmd. Their Nodes ask Berth to register them, in the
# partitions hpc-prod and urgent, whose jobs preempt.

EXTERNAL_NODES=(n3 n4)

is_external() { ((${EXTERNAL:-0})) && [[ $1 != n[12] ]]; }

# Rewrites the slurm.conf on standard input.
without_external_nodes() {
  sed -E '/^(NodeName=n\[3-4\]|PartitionName=hpc-prod) /d; s/Nodes=n\[1-4\]/Nodes=n[1-2]/'
  cat <<END
MaxNodeCount=5
NodeSet=hpc-prod-nodes Feature=hpc-prod
NodeSet=urgent-nodes Feature=urgent
PartitionName=hpc-prod Nodes=hpc-prod-nodes
PartitionName=urgent Nodes=urgent-nodes PriorityTier=10 PreemptMode=OFF
END
}

# ask_to_be_registered NODE_NAME
ask_to_be_registered() {
  local key=scheduler.slinky.slurm.net/external-node
  quietly api "/api/v1/nodes/$1" --request PATCH --header "Content-Type: application/merge-patch+json" \
    --data "{\"metadata\": {\"labels\": {\"$key\": \"true\"}, \"annotations\":
      {\"$key-partitions\": \"hpc-prod,urgent\", \"topology.slinky.slurm.net/spec\": \"default:b2\"}}}"
}

await_external_nodes() {
  local node
  for node in "${EXTERNAL_NODES[@]}"; do
    await "Berth to register $node" inside scontrol show node "$node"
  done
}
