# shellcheck shell=bash
# With `up --agent`, each node runs Berth's node agent, as agent-nN.

# It sees the machine's real CPUs, as it would from a container.
run_agent() {
  # shellcheck disable=SC2016 # the inner shell expands them
  node_daemon "$1" "agent-$1" unshare --mount sh -c \
    'umount --quiet /sys/devices/system/cpu /sys/devices/system/node; exec "$@"' sh \
    "$BUILD/bin/berth-agent" --let-pods-burst "${@:2}"
  await_daemon "agent-$1" on_node "$1" bash -c ': </dev/tcp/127.0.0.1/8083'
}

# The scheduler knows of an agent by its pod, which here only has the chart's probe.
announce_agents() {
  local node
  for node in "${NODES[@]}"; do
    echo "---
{apiVersion: v1, kind: Pod,
 metadata: {name: agent-$node, namespace: berth-system, labels: {berth.slurm/agent: 'true'}},
 spec: {nodeName: $node, hostNetwork: true, automountServiceAccountToken: false,
   terminationGracePeriodSeconds: 0, tolerations: [{operator: Exists}],
   containers: [{name: probe, image: 'busybox:stable', command: [sleep, inf],
     readinessProbe: {tcpSocket: {port: 8083}, periodSeconds: 1, failureThreshold: 1}}]}}"
  done >"$STATE/berth/agents.yaml"
  await "the agents' service account" kube --namespace berth-system get serviceaccount default
  quietly kube create --validate=false --filename "$STATE/berth/agents.yaml"
  quietly kube --namespace berth-system wait pods --all --for condition=Ready --timeout "${PATIENCE}s"
}
