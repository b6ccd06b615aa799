# shellcheck shell=bash
# Nodes. Each is a host with its own namespaces, running containerd-nN, kubelet-nN and slurmd-nN.
# Killing nN pulls its plug. Any of n1 to n9 can be started; slurmd runs if slurm.conf names it.

NODES=(n1 n2 n3 n4)

is_node() { [[ $1 == n[1-9] ]]; }

family_nodes() {
  case $1 in
    n[1-9]) STARTER=(boot_node "$1") ;;
    containerd-n[1-9] | kubelet-n[1-9] | slurmd-n[1-9] | dra-n[1-9] | agent-n[1-9])
      STARTER=("run_${1%-*}" "${1#*-}")
      ;;
    *) return 1 ;;
  esac
}

node_address() { echo "$NETWORK.1${1#n}"; }

pod_subnet() { echo "10.78.${1#n}.0/24"; }

# The node's host name, which is also the name of its Kubernetes Node.
host_name() { echo "$(<"$STATE/nodes/$1/host-name")"; }

connect_node() {
  local node=$1 PID
  find_pid "$node"
  inside ip link delete "$node" 2>/dev/null || true
  # Hairpin mode lets a node reach its own pods through a Service's address.
  inside ip -batch - <<END
link add $node type veth peer name eth0 address 02:00:00:00:01:0${node#n} netns $PID
link set $node master cluster up
link set $node type bridge_slave hairpin on
route replace $(pod_subnet "$node") via $(node_address "$node")
END
  on_node "$node" ip -batch - <<END
link set lo up
link set eth0 up
address add $(node_address "$node")/24 dev eth0
route add default via $CONTROL_ADDRESS
END
}

# power_on NODE HOST_NAME
power_on() {
  local node=$1 ENTER
  mkdir -p "$STATE/nodes/$node"/{lib,log}
  echo "$2" >"$STATE/nodes/$node/host-name"
  rm -f "$STATE/run/$node.ready"
  await "the last boot of $node to end" remove_cgroup "$node"
  make_cgroup "$node"
  PWD=/ enter_words control
  # On cgroup v2 a cgroup with a process in it cannot delegate, so node-init does that later.
  make_cgroup "$node/system" delegate-later
  spawn "$node" "$node" unshare --pid -- "${ENTER[@]}" unshare --net --mount --uts --ipc --cgroup \
    "$PARTS/bin/node-init" "$STATE" "$node" "$2" "$((REAL_CPUS ? 0 : NODE_CPUS))"
  await_daemon "$node" test -e "$STATE/run/$node.ready"
  connect_node "$node"
  run_containerd "$node"
  load_image "$node" "$CACHE/busybox.tar"
  ((DRA == 0)) || run_dra "$node"
  ((AGENT == 0)) || launch "agent-$node"
}

# boot_node NODE [HOST_NAME]: -b tells Slurm of the boot, which the machine's uptime would hide.
boot_node() {
  power_on "$1" "${2:-$1}"
  run_kubelet "$1"
  is_external "$1" || ! inside scontrol show node "$1" &>/dev/null || run_slurmd "$1" -b
}

# load_image NODE ARCHIVE
load_image() { quietly on_node "$1" ctr --namespace k8s.io images import "$2"; }

run_containerd() {
  local disk=$STATE/nodes/$1
  mkdir -p "$disk/cni"
  cat >"$disk/cni/pods.conflist" <<END
{"cniVersion": "0.4.0", "name": "pods", "plugins": [{
  "type": "bridge", "bridge": "pods", "isGateway": true,
  "ipam": {"type": "host-local", "subnet": "$(pod_subnet "$1")", "dataDir": "/run/cni-addresses",
           "routes": [{"dst": "0.0.0.0/0"}]}}]}
END
  cat >"$disk/containerd.toml" <<END
version = 2
disabled_plugins = ["io.containerd.internal.v1.opt", "io.containerd.internal.v1.restart"]
[plugins."io.containerd.grpc.v1.cri"]
  sandbox_image = "localhost/pause:local"
  restrict_oom_score_adj = true
  disable_apparmor = true
  enable_cdi = true
  stats_collect_period = 300
[plugins."io.containerd.grpc.v1.cri".cni]
  bin_dir = "/usr/lib/cni"
  conf_dir = "$disk/cni"
END
  ((NRI == 0)) || printf '%s\n' '[plugins."io.containerd.nri.v1.nri"]' 'disable = false' >>"$disk/containerd.toml"
  node_daemon "$1" "containerd-$1" containerd --config "$disk/containerd.toml"
  await_daemon "containerd-$1" on_node "$1" ctr version
}

write_kubelet_config() {
  cat <<END
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
authentication: {x509: {clientCAFile: $STATE/pki/ca.crt}}
cgroupDriver: cgroupfs
# Unless they are real, the cgroup of all pods would name CPUs that the machine lacks.
cgroupsPerQOS: $(if ((REAL_CPUS)); then echo true; else echo false; fi)
enforceNodeAllocatable: []
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
evictionHard: {memory.available: 10Mi, nodefs.available: 10Mi}
failSwapOn: false
imageGCHighThresholdPercent: 100
makeIPTablesUtilChains: false
oomScoreAdj: 0
resolvConf: ""
tlsCertFile: $STATE/pki/$1.crt
tlsPrivateKeyFile: $STATE/pki/$1.key
volumePluginDir: /var/lib/kubelet/volume-plugins
END
  echo "featureGates:"
  ((DRA == 0)) || echo "  DRAExtendedResource: true"
  # Without that cgroup a resize crashes the kubelet, and under load it imagines one now and then.
  [[ $("$CACHE/bin/kubelet" --help) != *'InPlacePodVerticalScaling='* ]] ||
    echo "  InPlacePodVerticalScaling: false"
}

node_is_ready() {
  api "/api/v1/nodes/$1" | jq --exit-status '
    any(.status.conditions[]; .type == "Ready" and .status == "True") and
    all(.spec.taints[]?; .key | test("not-ready|unreachable") | not)'
}

run_kubelet() {
  local node=$1 name
  name=$(host_name "$node")
  write_kubeconfig "$node" "/O=system:nodes/CN=system:node:$name" "$CONTROL_ADDRESS"
  write_kubelet_config "$node" >"$STATE/nodes/$node/kubelet.yaml"
  node_daemon "$node" "kubelet-$node" kubelet --config "$STATE/nodes/$node/kubelet.yaml" \
    --kubeconfig "$STATE/$node.kubeconfig" --node-ip "$(node_address "$node")" \
    --node-labels "gpu.nvidia.com/class=$(gpu_class "$node")" --housekeeping-interval 60s "${@:2}"
  await_daemon "kubelet-$node" on_node "$node" curl --fail --silent http://127.0.0.1:10248/healthz
  await_daemon "kubelet-$node" node_is_ready "$name"
  if ((DRA)); then publish_devices "$node"; else advertise_gpus "$name"; fi
  # Under --helm that is left to the reader of the manual.
  ((HELM)) || ! is_external "$node" || ask_to_be_registered "$name"
}

# As a device plugin would.
advertise_gpus() {
  local gpus="{\"nvidia.com/gpu\": \"$NODE_GPUS\"}"
  quietly api "/api/v1/nodes/$1/status" --request PATCH \
    --header "Content-Type: application/merge-patch+json" \
    --data "{\"status\": {\"capacity\": $gpus, \"allocatable\": $gpus}}"
}

gpu_class() {
  case $1 in
    n[12]) echo A100_NVLINK_80GB ;;
    *) echo H100_NVLINK_80GB ;;
  esac
}
