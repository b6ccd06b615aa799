# shellcheck shell=bash
# `up --helm`: Berth runs as pods, from the real image and the real chart.

HOLD_SERVICE_ADDRESS=10.96.0.81

start_hold_service() {
  daemon hold-service "$PARTS/bin/service-proxy" berth-system berth-hold \
    "$HOLD_SERVICE_ADDRESS" "hold=$HOLD_PORT" "issuer=$((HOLD_PORT + 1))"
}

# config_as_value FILE: a configuration file as the lines that follow `scheduler:` in Helm's values.
config_as_value() {
  echo "  config:"
  sed -e '1s/^\xef\xbb\xbf//; /^---/d; s/^/    /' -e "\$a\\" "$1"
}

# What a real cluster has before docs/operate/install.md: the image within reach, and its own scheduler.
setup_helm() {
  local node tasks=()
  for node in "${NODES[@]}"; do
    load_image "$node" "$(image_archive "$(usual_tag)")" &
    tasks+=($!)
  done
  install_client "$HOLD_SERVICE_ADDRESS:$HOLD_PORT"
  launch kube-scheduler
  launch hold-service
  wait_all "${tasks[@]}"
}

# install_chart WITH_WEBHOOK [CONFIG_FILE]
install_chart() {
  local options=() auth=slurm
  ((MUNGE == 0)) || auth=munge
  cat >"$STATE/berth/values.yaml" <<END
image: {repository: $BERTH_IMAGE, pullPolicy: Never}
slurm:
  auth: {type: $auth, secretName: slurm-key, secretKey: slurm.key}
  confServer: control
hold:
  service: {clusterIP: $HOLD_SERVICE_ADDRESS}
scheduler:
  name: [slurm-scheduler, tenant-slurm-slurm-scheduler]
  hostAliases: [{ip: $CONTROL_ADDRESS, hostnames: [control]}]
END
  [[ -z $2 ]] || config_as_value "$2" >>"$STATE/berth/values.yaml"
  quietly kube create namespace berth-system
  quietly kube --namespace berth-system create secret generic slurm-key \
    --from-file "$STATE/slurm/slurm.key"
  ((EXTERNAL == 0)) || options+=(--set scheduler.config.nodes.external.enabled=true)
  ((GUARD)) || options+=(--set scheduler.config.placeholder.kind=batch)
  (($1)) || echo "webhook: {enabled: false}" >>"$STATE/berth/values.yaml"
  quietly inside helm install berth "$ROOT/charts/berth" --namespace berth-system \
    --values "$STATE/berth/values.yaml" --wait --timeout 10m "${options[@]}"
}
