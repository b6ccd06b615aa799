# shellcheck shell=bash
# With `up --dra`, a DRA driver with fake devices provides the GPUs, and an IMEX channel on each node.

DRA_PACKAGES=(python3-grpcio python3-protobuf protobuf-compiler)

install_dra() {
  install_packages "${DRA_PACKAGES[@]}"
}

setup_dra() {
  protoc --proto_path "$PARTS/dra" --python_out "$STATE/bin" kubelet.proto
  # A newer Debian's /usr may point python3 at a release that lacks this machine's modules.
  ln -s "$(realpath /usr/bin/python3)" "$STATE/bin/machine-python"
}

run_dra() {
  on_node "$1" mkdir -p /run/cdi /var/lib/kubelet/plugins_registry
  node_daemon "$1" "dra-$1" env "PYTHONPATH=$STATE/bin" machine-python "$PARTS/dra/plugin.py" \
    "$STATE" "$CONTROL_ADDRESS"
  await_daemon "dra-$1" test -S "$STATE/nodes/$1/lib/kubelet/plugins_registry/compute-domain.nvidia.com.sock"
}

# publish_slice NODE DRIVER DEVICES
publish_slice() {
  local name
  name=$(host_name "$1")
  quietly api "/apis/resource.k8s.io/v1/resourceslices/$name-$2?fieldManager=driver" --request PATCH \
    --header "Content-Type: application/apply-patch+yaml" --data-binary "
{apiVersion: resource.k8s.io/v1, kind: ResourceSlice, metadata: {name: $name-$2},
 spec: {driver: $2, nodeName: $name, pool: {name: $name, generation: 1, resourceSliceCount: 1},
        devices: [$3]}}"
}

# A kubelet removes its Node's slices when it starts. On n2, PCI order is the reverse of minor order.
publish_devices() {
  local minor bus gpus=""
  for ((minor = 0; minor < NODE_GPUS; minor++)); do
    bus=$minor
    [[ $1 != n2 ]] || bus=$((NODE_GPUS - 1 - minor))
    gpus+="{name: gpu-$minor, capacity: {memory: {value: 80Gi}}, attributes: {
      type: {string: gpu}, uuid: {string: GPU-$1-$minor}, productName: {string: $(gpu_class "$1")},
      resource.kubernetes.io/pciBusID: {string: '0000:1$bus:00.0'},
      resource.kubernetes.io/pcieRoot: {string: 'pci0000:0$((bus / 2))'}}},"
  done
  publish_slice "$1" gpu.nvidia.com "$gpus"
  publish_slice "$1" compute-domain.nvidia.com \
    "{name: channel-0, attributes: {type: {string: channel}, id: {int: 0}}}"
}
