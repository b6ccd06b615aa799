# shellcheck shell=bash
# `up --helm`: Berth runs as pods, from the real image and the real chart.

HELM_VERSION=4.2.0
HOLD_SERVICE_ADDRESS=10.96.0.81

# Helm comes with Kubernetes from the PATH or conda-forge; else from its official release.
install_helm() {
  local platform url archive=$CACHE/helm.tar.gz
  [[ ! -x $CACHE/bin/helm ]] || return 0
  platform=linux-$(dpkg --print-architecture)
  url=${HELM_RELEASE_URL:-https://get.helm.sh}/helm-v$HELM_VERSION-$platform.tar.gz
  quietly curl --fail --location --output "$archive" "$url"
  echo "$(curl --fail --silent --location "$url.sha256")  $archive" | sha256sum --check --quiet ||
    die "$url does not match its checksum"
  tar --extract --file "$archive" -C "$CACHE/bin" --strip-components 1 "$platform/helm"
  rm "$archive"
}

start_hold_service() {
  daemon hold-service "$PARTS/bin/service-proxy" berth-system berth-hold \
    "$HOLD_SERVICE_ADDRESS" "$HOLD_PORT"
}

# setup_helm [CONFIG_FILE]: all that docs/install.md asks for before `helm install`.
setup_helm() {
  local node tasks=()
  for node in "${NODES[@]}"; do
    load_image "$node" "$IMAGE_ARCHIVE" &
    tasks+=($!)
  done
  cat >"$STATE/berth/values.yaml" <<END
image: {repository: ${BERTH_IMAGE%:*}, tag: ${BERTH_IMAGE##*:}, pullPolicy: Never}
slurm:
  auth: {secretName: slurm-key}
  confServer: control
hold:
  service: {clusterIP: $HOLD_SERVICE_ADDRESS}
scheduler:
  name: [slurm-scheduler, tenant-slurm-slurm-scheduler]
  hostAliases: [{ip: $CONTROL_ADDRESS, hostnames: [control]}]
END
  [[ -z $1 ]] || { echo "  config:" && sed '/^---/d; s/^/    /' "$1"; } >>"$STATE/berth/values.yaml"
  quietly kube create namespace berth-system
  quietly kube --namespace berth-system create secret generic slurm-key \
    --from-file "$STATE/slurm/slurm.key"
  launch kube-scheduler
  launch hold-service
  wait_all "${tasks[@]}"
}

# install_chart WITH_WEBHOOK
install_chart() {
  (($1)) || echo "webhook: {enabled: false}" >>"$STATE/berth/values.yaml"
  quietly inside helm install berth "$ROOT/charts/berth" --namespace berth-system \
    --values "$STATE/berth/values.yaml" --wait --timeout 10m
}
