# shellcheck shell=bash
# Berth's admission webhook, on ports 9443 (HTTPS) and 8082 (metrics) of the control host.

# registration FILE: one of the chart's, filled in for this cluster.
registration() {
  local config names
  config=$("$BUILD/bin/berth-webhook" --check-config "$STATE"/berth/{base,added}.yaml)
  names=$(sed -n "/^  name: \[/{s/^  name: \[\(.*\)\]$/['\1']/;s/, /', '/g;p}" <<<"$config")
  sed -e "s|CA_BUNDLE|$(base64 --wrap=0 "$STATE/pki/ca.crt")|" -e "s|SCHEDULER_NAMES|$names|" \
    -e "s|SCHEDULER_USERS|['system:serviceaccount:berth-system:berth-scheduler']|" \
    -e "s|OWN_NAMESPACE|berth-system|" -e "s|WEBHOOK_URL|https://127.0.0.1:9443|" \
    -e "s|INSTANCE|$(sed -n 's/^instance: //p' <<<"$config")|" -e "s|POLICY_API|$POLICY_API|" \
    "$ROOT/charts/berth/files/$1"
}

# setup_webhook [FILE...]: by default with the policy for ordinary pods.
setup_webhook() {
  local file
  (($#)) || set -- ordinary-pods.yaml admission.yaml
  issue_cert webhook-server /CN=berth-webhook IP:127.0.0.1
  write_kubeconfig webhook
  for file in "$@"; do registration "$file" && echo ---; done >"$STATE/berth/webhook.yaml"
  quietly kube create --validate=false --filename "$STATE/berth/webhook.yaml"
}

# The API server takes up webhooks at once, but compiles new policies only once a second.
admission_is_in_force() {
  [[ $(kube run probe --image=busybox:stable --dry-run=server \
    --annotations berth.slurm/placeholder=x 2>&1) == *"only Berth"* ]]
}

start_webhook() {
  [[ -x $BUILD/bin/berth-webhook ]] || build berth-webhook
  [[ -f $STATE/berth/webhook.yaml ]] || setup_webhook
  daemon webhook "$BUILD/bin/berth-webhook" "${BERTH_CONFIG[@]}" \
    --kubeconfig "$STATE/webhook.kubeconfig" --tls-cert "$STATE/pki/webhook-server.crt" \
    --tls-key "$STATE/pki/webhook-server.key" "$@"
  await_daemon webhook http_ok http://127.0.0.1:8082/readyz
  [[ ! -f $STATE/run/webhook.registered ]] || return 0
  await "the admission policy to be in force" admission_is_in_force
  touch "$STATE/run/webhook.registered"
}
