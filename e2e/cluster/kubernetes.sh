# shellcheck shell=bash
# The Kubernetes control plane, and the certificates of everybody who talks to it.

POLICY_API=admissionregistration.k8s.io/v1beta1

kube() { inside kubectl "$@"; }

# api PATH [CURL_OPTION...]: a request as the administrator, at a fraction of kubectl's cost.
api() {
  inside curl --fail --silent --show-error --max-time 20 --cacert "$STATE/pki/ca.crt" \
    --cert "$STATE/pki/admin.crt" --key "$STATE/pki/admin.key" "https://127.0.0.1$1" "${@:2}"
}

# new_certificate NAME SUBJECT [OPENSSL_OPTION...]
new_certificate() {
  quietly openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -days 365 \
    -keyout "$STATE/pki/$1.key" -out "$STATE/pki/$1.crt" -subj "$2" "${@:3}"
}

# issue_cert NAME SUBJECT [ALTERNATIVE_NAMES]: makes $STATE/pki/NAME.crt and NAME.key.
issue_cert() {
  new_certificate "$1" "$2" -CA "$STATE/pki/ca.crt" -CAkey "$STATE/pki/ca.key" \
    -addext basicConstraints=CA:FALSE ${3:+-addext "subjectAltName=$3"}
}

# write_kubeconfig NAME [SUBJECT [SERVER]]: makes $STATE/NAME.kubeconfig, by default for the
# service account berth-NAME of berth-system.
write_kubeconfig() {
  issue_cert "$1" "${2:-/CN=system:serviceaccount:berth-system:berth-$1}"
  (
    umask 077
    cat >"$STATE/$1.kubeconfig" <<END
apiVersion: v1
kind: Config
current-context: local
contexts: [{name: local, context: {cluster: local, user: $1}}]
clusters:
- name: local
  cluster: {server: "https://${3:-127.0.0.1}:443", certificate-authority: $STATE/pki/ca.crt}
users:
- name: $1
  user: {client-certificate: $STATE/pki/$1.crt, client-key: $STATE/pki/$1.key}
END
  )
}

setup_kubernetes() {
  local names=DNS:control,DNS:kubernetes.default.svc address
  for address in 127.0.0.1 127.0.1.{1..4} "$CONTROL_ADDRESS" "$API_SERVICE_ADDRESS"; do
    names+=,IP:$address
  done
  new_certificate ca /CN=berth-local-ca -addext keyUsage=keyCertSign
  issue_cert apiserver /CN=apiserver "$names"
  issue_cert service-accounts /CN=service-accounts
  write_kubeconfig admin /O=system:masters/CN=admin "$CONTROL_ADDRESS"
  write_kubeconfig controller-manager /CN=system:kube-controller-manager
}

feature_gates() { ((DRA == 0)) || echo DRAExtendedResource=true; }

# Its data is in memory (/run), which outlives a restart of etcd but not the cluster.
start_etcd() {
  daemon etcd etcd --data-dir /run/etcd --logger zap --log-level warn \
    --heartbeat-interval 500 --election-timeout 2500 "$@"
  await_daemon etcd http_ok http://127.0.0.1:2379/health
}

start_apiserver() {
  local pki=$STATE/pki
  daemon apiserver kube-apiserver --etcd-servers http://127.0.0.1:2379 --secure-port 443 \
    --advertise-address "$CONTROL_ADDRESS" --service-cluster-ip-range 10.96.0.0/24 \
    --tls-cert-file "$pki/apiserver.crt" --tls-private-key-file "$pki/apiserver.key" \
    --client-ca-file "$pki/ca.crt" --authorization-mode Node,RBAC --allow-privileged \
    --service-account-issuer https://kubernetes.default.svc \
    --service-account-key-file "$pki/service-accounts.crt" \
    --service-account-signing-key-file "$pki/service-accounts.key" \
    --kubelet-client-certificate "$pki/admin.crt" --kubelet-client-key "$pki/admin.key" \
    --kubelet-preferred-address-types InternalIP --enable-aggregator-routing \
    --shutdown-watch-termination-grace-period 2s --feature-gates "$(feature_gates)" \
    --feature-gates MutatingAdmissionPolicy=true --runtime-config "$POLICY_API=true" "$@"
  await_daemon apiserver api /readyz
}

# Nothing here needs the controllers that are left out, and each cluster would pay for them.
start_controller_manager() {
  local unused=(validatingadmissionpolicy-status resourcequota horizontal-pod-autoscaler ttl
    certificatesigningrequest-{signing,approving,cleaner} endpointslice-mirroring)
  daemon controller-manager kube-controller-manager \
    --kubeconfig "$STATE/controller-manager.kubeconfig" --leader-elect=false --secure-port 0 \
    --use-service-account-credentials --root-ca-file "$STATE/pki/ca.crt" \
    --controllers "*$(printf ',-%s-controller' "${unused[@]}")" \
    --kube-api-qps 500 --kube-api-burst 1000 "$@"
  await_daemon controller-manager api /api/v1/namespaces/default/serviceaccounts/default
}

# Kubernetes' own scheduler, for comparison, and so with Go's default GOGC. `up` does not start it.
start_kube_scheduler() {
  write_kubeconfig kube-scheduler /CN=system:kube-scheduler
  daemon kube-scheduler env GOGC=100 kube-scheduler \
    --kubeconfig "$STATE/kube-scheduler.kubeconfig" --leader-elect=false --bind-address 127.0.0.1 \
    --feature-gates "$(feature_gates)" "$@"
  await_daemon kube-scheduler http_ok --insecure https://127.0.0.1:10259/readyz
}
