# shellcheck shell=bash
# The benchmark's cluster, and the schedulers that take turns on it.

BENCH_SLURM=24.11
BENCH_NODES=48
BENCH_NODE_CPUS=256

fake_node() {
  jq --null-input --arg name "$1" --arg cpu "$BENCH_NODE_CPUS" '
    {$cpu, memory: "1Ti", pods: "2000"} as $room | {apiVersion: "v1", kind: "Node",
    metadata: {$name, labels: {"kubernetes.io/hostname": $name}},
    status: {capacity: $room, allocatable: $room, conditions: [{type: "Ready", status: "True"}]}}'
}

# The scheduler knows of a node agent by its pod, and reads the cores of a job on that Node.
announce_fake_agent() {
  local pods=/api/v1/namespaces/berth-system/pods
  quietly api "$pods" --json "$(jq --null-input --arg node "$1" '{
    metadata: {name: "agent-\($node)", labels: {"berth.slurm/agent": "true"}},
    spec: {nodeName: $node, containers: [{name: "agent", image: "none"}]}}')"
  quietly api "$pods/agent-$1/status" --request PATCH \
    --header 'Content-Type: application/merge-patch+json' \
    --data '{"status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}}'
}

# start_large_cluster [OPTION...]: real slurmd, so that the guard runs, but Nodes with no kubelet.
# Node 0 is the backlog's.
start_large_cluster() {
  local node nodes=()
  for ((node = 0; node <= BENCH_NODES; node++)); do nodes+=("b$node"); done
  "$ROOT/dev" up --slurm "$BENCH_SLURM" --no-nodes --no-scheduler --no-webhook \
    --slurm-conf TopologyPlugin= \
    --slurm-conf "NodeName=b[0-$BENCH_NODES] NodeAddr=control Port=[7000-$((7000 + BENCH_NODES))] Sockets=2 CoresPerSocket=$((BENCH_NODE_CPUS / 2)) RealMemory=1048576" \
    --slurm-conf "PartitionName=all Nodes=b[1-$BENCH_NODES] Default=YES" \
    --slurm-conf "PartitionName=full Nodes=b0" \
    --slurm-conf SchedulerParameters=default_queue_depth=100 \
    --slurm-conf MaxJobCount=50000 --slurm-conf MinJobAge=10 "$@"
  require_cluster
  await "the agents' service account" kube --namespace berth-system get serviceaccount default
  halt controller-manager TERM # It would evict the pods of Nodes that send no heartbeat.
  for node in "${nodes[@]}"; do launch "spare-slurmd-$node"; done
  for node in "${nodes[@]}"; do fake_node "$node"; done | quietly kube create --filename -
  quietly kube taint nodes --all node.kubernetes.io/not-ready-
  for node in "${nodes[@]}"; do announce_fake_agent "$node"; done
  echo 'placeholder: {kind: batch}' >"$STATE/berth/batch.yaml"
  # With no webhook to set a pod's limits, the scheduler would need another write for them.
  echo 'confinement: {enabled: false}' >"$STATE/berth/unconfined.yaml"
}

policy_admits_pods() {
  [[ $(kube run probe --image=busybox:stable --dry-run=server --output json --overrides '{"spec": {
    "schedulerName": "slurm-scheduler", "terminationGracePeriodSeconds": 5, "containers": [{"name": "main",
    "image": "none", "resources": {"requests": {"cpu": "1", "memory": "64Mi"}}}]}}') == *by-policy* ]]
}

# A contestant's suffix says what admits its pods: _shipped, all that the chart installs; _webhook,
# the same where Kubernetes has no MutatingAdmissionPolicy; _validated, the validating policy alone.
start_contestant() {
  local unconfined=(--config "$STATE/berth/unconfined.yaml")
  case $1 in
    floor) ;;
    kube) start_kube_scheduler ;;
    kube_tuned)
      cat >"$STATE/tuned.yaml" <<END
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
clientConnection: {kubeconfig: $STATE/kube-scheduler.kubeconfig, qps: 5000, burst: 10000}
END
      start_kube_scheduler --config "$STATE/tuned.yaml"
      ;;
    berth | pooled) run_scheduler scheduler 1 "${unconfined[@]}" ;;
    berth_batch) run_scheduler scheduler 1 "${unconfined[@]}" --config "$STATE/berth/batch.yaml" ;;
    *_validated)
      run_scheduler scheduler 1 "${unconfined[@]}"
      setup_webhook admission.yaml
      quietly kube delete mutatingwebhookconfigurations,validatingwebhookconfigurations --all
      await "the validating policy" admission_is_in_force
      ;;
    *_webhook)
      run_scheduler scheduler 1
      setup_webhook admission.yaml
      launch webhook
      ;;
    *_shipped)
      run_scheduler scheduler 1
      setup_webhook
      launch webhook
      await "the mutating policy" policy_admits_pods
      [[ $1 != floor* ]] || halt scheduler TERM # It has published the policy's parameters.
      ;;
  esac
}

# slurm_is_empty [OPTION...]
slurm_is_empty() { [[ -z $(inside squeue --all --noheader "$@") ]]; }

admission_has_lapsed() { ! admission_is_in_force; }

# An empty pool would stay for its idle timeout.
stop_contestant() {
  inside scancel --name default/pool
  await "the placeholders to end" slurm_is_empty
  halt scheduler TERM
  halt kube-scheduler TERM
  [[ -f $STATE/berth/webhook.yaml ]] || return 0
  quietly kube delete --ignore-not-found --filename "$STATE/berth/webhook.yaml"
  rm -f "$STATE/run/webhook.registered" "$STATE/berth/webhook.yaml"
  halt webhook TERM
  await "the policies to lapse" admission_has_lapsed
}

next_job_id() { inside scontrol show config | awk '$1 == "NEXT_JOB_ID" { print $3 }'; }

# metric PATTERN: the sum of Berth's series that match.
metric() {
  inside curl --fail --silent http://127.0.0.1:8080/metrics |
    awk -v pattern="^$1" '$0 ~ pattern { sum += $NF } END { print sum + 0 }'
}

metric_reaches() { (($(metric "$1") >= $2)); }

events_have_stopped() {
  local created='berth_kubernetes_requests_total.*201.*POST' before
  before=$(metric "$created")
  sleep 0.5
  (($(metric "$created") == before))
}

# cpu_milliseconds COMPONENT
cpu_milliseconds() {
  local PID
  find_pid "$1"
  awk -v tick="$(getconf CLK_TCK)" '{ print ($14 + $15) * 1000 / tick }' "/proc/$PID/stat"
}

# resident_mib COMPONENT [VmHWM]: now, or at its peak.
resident_mib() {
  local PID
  find_pid "$1"
  awk -v field="${2:-VmRSS}:" '$1 == field { print $2 / 1024 }' "/proc/$PID/status"
}
