# shellcheck shell=bash
# What the benchmark measures. Every result is a line of $SAMPLES, which summary.jq reads.

# record MEASURE CONTESTANT JSON_ARRAY
record() {
  jq --compact-output --arg measure "$1" --arg contestant "$2" '{$measure, $contestant, samples: .}' \
    <<<"$3" >>"$SAMPLES"
  say "$1, $2: median $(jq 'sort | .[length / 2 | floor]' <<<"$3")"
}

# drive CONTESTANT LOAD PODS [OPTION...]
drive() {
  local options=(--no-kubelets)
  case $1 in
    floor) options+=(--scheduler-name none --bind-to b1) ;;
    pooled*) options+=(--pool --cpu 100m --user-id 2001) ;; # Slurm never throttles root.
    kube*) options+=(--scheduler-name default-scheduler) ;;
  esac
  inside berth-bench "$2" --pods "$3" "${options[@]}" "${@:4}"
}

# take_turns LOAD PODS CONTESTANT...: one at a time, so that none pays for another's watches.
take_turns() {
  local contestant samples
  for contestant in "${@:3}"; do
    start_contestant "$contestant"
    samples=$(drive "$contestant" "$1" "$2")
    record "$1" "$contestant" "$samples"
    stop_contestant
  done
}

# On the ordinary local cluster, which has kubelets, and the Slurm that the driver is linked with.
measure_endings() {
  local load samples
  "$ROOT/dev" up
  require_cluster
  for load in lone release cancel; do
    samples=$(inside berth-bench "$load" --pods "$1")
    record "kubelets_$load" berth "$samples"
  done
}

# And the calls over a pod's whole life. The polls of these few seconds count too.
measure_own_jobs_burst() {
  local samples
  start_contestant berth
  samples=$(drive berth burst "$1")
  record burst berth "$samples"
  await "the placeholders to end" slurm_is_empty
  record slurm_calls_per_pod berth "$(jq -n "[$(metric berth_slurm_calls_total) / $1]")"
  record api_writes_per_pod berth \
    "$(jq -n "[$(metric 'berth_kubernetes_requests_total.*(POST|PATCH|DELETE)') / $1]")"
  stop_contestant
}

# measure_rate_limit ROUNDS PODS: with Slurm's default bucket, of 30 calls and 2 more a second.
measure_rate_limit() {
  local round samples
  start_large_cluster --slurm-conf SlurmctldParameters=rl_enable
  for ((round = 1; round <= $1; round++)); do
    start_contestant pooled
    samples=$(drive pooled burst "$2")
    record rate_limited_burst pooled "$samples"
    stop_contestant
    sleep 15 # The bucket fills again.
  done
}

# measure_latency_of_rounds NAME ROUNDS PODS
measure_latency_of_rounds() {
  local round samples
  for ((round = 1; round <= $2; round++)); do
    samples=$(drive berth latency "$3")
    record "$1" berth "$samples"
    await "the placeholders to end" slurm_is_empty --partition all
  done
}

# measure_backlog ROUNDS WAITING PODS
measure_backlog() {
  local created='berth_kubernetes_requests_total.*201.*POST'
  start_large_cluster
  start_contestant berth
  quietly inside sbatch --partition full --exclusive --chdir /tmp --output /dev/null \
    --wrap 'sleep 3600'
  measure_latency_of_rounds before_backlog "$1" "$3"
  drive berth backlog "$2" --partition full --keep >/dev/null
  await "the backlog to be queued" metric_reaches 'berth_pods.*queued' "$2"
  # Each pod of the earlier rounds has had a Binding and an event.
  await "each pod's event" metric_reaches "$created" $(($2 + 2 * $1 * $3))
  await "each pod to be told why" metric_reaches 'berth_kubernetes_requests_total.*200.*PATCH' "$2"
  measure_latency_of_rounds backlog "$1" "$3"
}

# measure_packing PODS: of 100m, all at once. Jobs that have ended count too.
measure_packing() {
  local cpus first
  first=$(next_job_id)
  drive pooled burst "$1" --keep >/dev/null
  cpus=$(inside squeue --noheader --name default/pool --format %C | jq --slurp add)
  record cpu_overhead pooled "$(jq -n "[$cpus / ($1 / 10)]")"
  record jobs_per_pod pooled "$(jq -n "[($(next_job_id) - $first) / $1]")"
}

# measure_cpu NAME PODS [OPTION...]: until the last pod's event is written.
measure_cpu() {
  local before
  start_contestant berth
  before=$(cpu_milliseconds scheduler)
  drive berth burst "${@:2}" --keep >/dev/null
  await "the events" metric_reaches 'berth_kubernetes_requests_total.*201.*POST' $((2 * $2))
  record "$1" berth "$(jq -n "[($(cpu_milliseconds scheduler) - $before) / $2]")"
}

# measure_memory CONTESTANT COMPONENT: once a second for 10 s, since it rises and falls.
measure_memory() {
  record rss "$1" "$(for _ in {1..10}; do sleep 1 && resident_mib "$2"; done | jq --slurp .)"
  record peak_rss "$1" "[$(resident_mib "$2" VmHWM)]"
}

# kube-scheduler only lists the pods here, which costs it less than scheduling them would.
measure_scale() {
  local began
  start_large_cluster
  measure_cpu cpu_per_pod_1x $(($1 / 10))
  measure_packing "$1"
  start_large_cluster
  measure_cpu cpu_per_pod_10x "$1"
  measure_memory berth scheduler
  halt scheduler KILL
  began=$EPOCHREALTIME
  start_contestant berth
  record recovery berth "$(jq -n "[($EPOCHREALTIME - $began) * 1000]")"
  start_contestant kube_tuned
  measure_memory kube_tuned kube-scheduler
}

# measure_all ROUNDS DIVISOR: with every number of pods divided by DIVISOR.
measure_all() {
  local round
  measure_endings $((20 / $2))
  start_large_cluster
  for ((round = 1; round <= $1; round++)); do
    take_turns latency $((300 / $2)) floor kube kube_tuned berth berth_webhook pooled pooled_webhook
    take_turns latency $((10 / $2)) berth_batch
    take_turns burst $((1000 / $2)) floor kube kube_tuned pooled pooled_webhook
    take_turns burst $((100 / $2)) berth_batch
    measure_own_jobs_burst $((1000 / $2))
    take_turns churn $((1500 / $2)) kube_tuned pooled pooled_webhook berth
  done
  measure_rate_limit "$1" $((1000 / $2))
  measure_backlog "$1" $((5000 / $2)) $((300 / $2))
  for ((round = 1; round <= $1; round++)); do measure_scale $((10000 / $2)); done
}
