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
    floor*) options+=(--bind-to b1) ;;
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
    record "$1" berth_shipped "$samples"
    await "the placeholders to end" slurm_is_empty --partition all
  done
}

# measure_backlog ROUNDS WAITING PODS
measure_backlog() {
  start_large_cluster
  start_contestant berth_shipped
  quietly inside sbatch --partition full --exclusive --chdir /tmp --output /dev/null \
    --wrap 'sleep 3600'
  measure_latency_of_rounds before_backlog "$1" "$3"
  drive berth backlog "$2" --partition full --keep >/dev/null
  await "the backlog to be queued" metric_reaches 'berth_pods.*queued' "$2"
  await "each pod to be told why" metric_reaches 'berth_kubernetes_requests_total.*200.*PATCH' "$2"
  await "the events" events_have_stopped
  measure_latency_of_rounds backlog "$1" "$3"
}

# measure_cpu NAME CONTESTANT PODS CMD...: for each pod, until the last one's event is written.
measure_cpu() {
  local before
  before=$(cpu_milliseconds scheduler)
  "${@:4}" >/dev/null
  await "the events" events_have_stopped
  record "$1" "$2" "$(jq -n "[($(cpu_milliseconds scheduler) - $before) / $3]")"
}

# measure_cpu_of_burst NAME CONTESTANT PODS: on a new cluster, where the pods then stay.
measure_cpu_of_burst() {
  start_large_cluster
  start_contestant "$2"
  measure_cpu "$@" drive "$2" burst "$3" --keep
}

# run_gangs COUNT MEMBERS: one after the other, each to its end.
run_gangs() {
  local gang
  for ((gang = 1; gang <= $1; gang++)); do drive berth burst "$2" --gang; done
}

# measure_gangs ROUNDS MEMBERS
measure_gangs() {
  local round
  start_large_cluster
  start_contestant berth_shipped
  for ((round = 1; round <= $1; round++)); do
    measure_cpu cpu_per_member_1x berth_shipped "$2" run_gangs 10 $(($2 / 10))
    measure_cpu cpu_per_member_10x berth_shipped "$2" run_gangs 1 "$2"
  done
}

# measure_pool PODS: of 100m, all at once. Jobs that have ended count too.
measure_pool() {
  local cpus
  measure_cpu_of_burst cpu_per_pod_1x pooled_shipped $(($1 / 10))
  measure_cpu_of_burst cpu_per_pod_10x pooled_shipped "$1"
  record dropped_events pooled_shipped "[$(metric berth_dropped_events_total)]"
  record rss pooled_shipped "[$(resident_mib scheduler)]"
  cpus=$(inside squeue --noheader --name default/pool --format %C | jq --slurp add)
  record cpu_overhead pooled_shipped "$(jq -n "[$cpus / ($1 / 10)]")"
  record jobs_per_pod pooled_shipped "$(jq -n "[($(next_job_id) - 1) / $1]")"
}

# measure_memory CONTESTANT COMPONENT: once a second for 10 s, since it rises and falls.
measure_memory() {
  record rss "$1" "$(for _ in {1..10}; do sleep 1 && resident_mib "$2"; done | jq --slurp .)"
  record peak_rss "$1" "[$(resident_mib "$2" VmHWM)]"
}

# kube-scheduler only lists the pods here, which costs it less than scheduling them would.
measure_scale() {
  local began
  measure_cpu_of_burst cpu_per_pod_1x berth_shipped $(($1 / 10))
  measure_cpu_of_burst cpu_per_pod_10x berth_shipped "$1"
  measure_memory berth_shipped scheduler
  halt scheduler KILL
  began=$EPOCHREALTIME
  run_scheduler scheduler 1
  record recovery berth_shipped "$(jq -n "[($EPOCHREALTIME - $began) * 1000]")"
  start_contestant kube_tuned
  measure_memory kube_tuned kube-scheduler
}

# measure_all ROUNDS DIVISOR: with every number of pods divided by DIVISOR. The machine's speed
# drifts, so those whose ratio matters most take their turns next to each other.
measure_all() {
  local round
  "$ROOT/dev" up --config "$ROOT/bench/sandboxes.yaml"
  require_cluster
  measure_endings $((20 / $2))
  measure_sandboxes "$1" $((100 / $2))
  start_large_cluster
  for ((round = 1; round <= $1; round++)); do
    take_turns latency $((200 / $2)) floor floor_shipped pooled_shipped kube_tuned berth_shipped \
      kube berth pooled pooled_validated pooled_webhook berth_webhook
    take_turns latency $((1 + 4 / $2)) berth_batch
    take_turns burst $((1000 / $2)) floor floor_shipped pooled_shipped kube_tuned berth_shipped \
      pooled pooled_validated pooled_webhook berth_webhook
    measure_own_jobs_burst $((1000 / $2))
    take_turns burst $((1000 / $2)) kube
    take_turns burst $((100 / $2)) berth_batch
    take_turns churn $((750 / $2)) pooled_webhook pooled_shipped kube_tuned berth_shipped pooled berth
  done
  measure_rate_limit "$1" $((1000 / $2))
  measure_backlog "$1" $((5000 / $2)) $((200 / $2))
  measure_gangs "$1" $((1000 / $2))
  measure_scale $((10000 / $2))
  measure_pool $((50000 / $2))
}
