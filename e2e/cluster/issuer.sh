# shellcheck shell=bash
# Berth's issuer, with the chart's rights, and the command `berth`. The issuer needs a configuration
# with `credentials`. It listens on 8085 of the control host, and on 8086 for its health.

ISSUER_PORT=8085
PYTHON_CLIENT_VERSION=34.1.0

# install_client HOLD_URL: as the nodes' package does. Every host of the cluster sees this folder.
install_client() {
  install -D "$BUILD/bin/berth" "$STATE/bin/berth"
  install -D -m 644 /dev/stdin "$STATE/libexec/berth/.berth-hold-endpoints" <<<"$1"
}

issuer_is_confined() {
  [[ $(kube create namespace probe --dry-run=server --as "$1" 2>&1) == *"Berth's issuer"* ]]
}

start_issuer() {
  local user=system:serviceaccount:berth-system:berth-issuer
  [[ -x $BUILD/bin/berth ]] || build berth
  install_client "$CONTROL_ADDRESS:$((ISSUER_PORT - 1))"
  "$CACHE/bin/helm" template berth "$ROOT/charts/berth" --namespace berth-system \
    --set credentials.enabled=true --show-only templates/issuer-rights.yaml |
    quietly kube apply --server-side --validate=false --filename -
  await "the issuer's admission policy to be in force" issuer_is_confined "$user"
  write_kubeconfig issuer "/CN=$user" "$CONTROL_ADDRESS"
  daemon issuer "$STATE/bin/berth-scheduler" issuer "${BERTH_CONFIG[@]}" --role berth-own-namespace \
    --kubeconfig "$STATE/issuer.kubeconfig" --token-listen ":$ISSUER_PORT" \
    --listen ":$((ISSUER_PORT + 1))" "$@"
  await_daemon issuer http_ok "http://127.0.0.1:$((ISSUER_PORT + 1))/readyz"
}

fetch_python_client() {
  command -v micromamba >/dev/null || die "the Python client comes from conda-forge; install micromamba"
  say "fetching Kubernetes' Python client $PYTHON_CLIENT_VERSION"
  rm -rf "$CACHE/python-client"
  quietly micromamba create --yes --always-copy --prefix "$CACHE/python-client" --override-channels \
    --channel conda-forge "python-kubernetes=$PYTHON_CLIENT_VERSION"
}

# It starts nothing, but gives the cluster a python3 that has Kubernetes' client.
start_python_client() {
  once python-client "$PYTHON_CLIENT_VERSION" fetch_python_client
  ln -sf "$CACHE/python-client/bin/python3" "$STATE/bin/python3"
}
