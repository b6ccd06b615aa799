# shellcheck shell=bash
# What confinement does for a native job, and what the node agent costs. All of it runs on n1.

# create_pods NAME COUNT MILLICPUS SCRIPT: returns once they run.
create_pods() {
  jq --null-input --arg name "$1" --argjson count "$2" --arg cpu "${3}m" --arg script "$4" '
    {apiVersion: "v1", kind: "List", items: [range($count) | {apiVersion: "v1", kind: "Pod",
      metadata: {name: "\($name)-\(.)", labels: {$name}, annotations: {"sunk.coreweave.com/required-nodes": "n1",
        "berth.slurm/pool": ($cpu != "1000m" | tostring)}},
      spec: {schedulerName: "slurm-scheduler", terminationGracePeriodSeconds: 1,
        containers: [{name: "main", image: "busybox:stable", command: ["sh", "-c", $script],
          resources: {requests: {$cpu, memory: "32Mi"}}}]}}]}' | quietly kube create --filename -
  quietly kube wait pods --selector "name=$1" --for condition=Ready --timeout "${PATIENCE}s"
}

delete_pods() {
  quietly kube delete pods --all
  inside scancel --name default/pool
  await "the placeholders to end" slurm_is_empty
}

# The seconds that a native job of one CPU takes for a fixed piece of work, and its share of a CPU.
time_native_job() {
  inside srun --quiet --nodelist n1 --chdir /tmp bash -c \
    'TIMEFORMAT="[%R, %P]"; { time awk "BEGIN { while (i++ < 5e7); }"; } 2>&1'
}

# time_beside_spinner NAME: a machine's speed drifts, so each try is compared with one just before,
# while the pod's threads are stopped.
time_beside_spinner() {
  local signal tries
  # shellcheck disable=SC2016 # the pod's shell expands it
  create_pods spinner 1 1000 'for _ in $(seq 16); do while :; do :; done & done; exec sleep inf'
  tries=$(for _ in {1..10}; do
    for signal in STOP CONT; do
      quietly kube exec spinner-0 -- kill "-$signal" -1
      time_native_job
    done | jq --slurp .
  done | jq --slurp .)
  record native_speed_percent "$1" "$(jq 'map(100 * .[0][0] / .[1][0] | round)' <<<"$tries")"
  record native_cpu_percent "$1" "$(jq 'map(.[1][1])' <<<"$tries")"
  delete_pods
}

# time_creations NAME: the milliseconds of each CreateContainer, by containerd's log. No other
# call of a container's start goes to the agent.
time_creations() {
  local pod log=$STATE/log/containerd-n1.log first
  first=$(wc --lines <"$log")
  for pod in {1..15}; do create_pods "small$pod" 1 50 'exec sleep inf'; done
  record create_container_ms "$1" "$(tail --lines "+$((first + 1))" "$log" | awk -F '[T:Z]' '
    /msg="CreateContainer within/ { now = ($2 * 3600 + $3 * 60 + $4) * 1000
      if (/returns container id/) print now - began; else began = now }' | jq --slurp .)"
  ! running agent-n1 || record agent_mib agent "[$(resident_mib agent-n1 VmHWM)]"
  delete_pods
}

measure_confinement() {
  local round component
  "$ROOT/dev" up --slurm "$BENCH_SLURM" --agent --real-cpus
  require_cluster
  for round in 1 2 3; do
    say "round $round"
    launch agent-n1
    time_beside_spinner pinned
    time_creations with_agent
    halt agent-n1 TERM
    time_beside_spinner limits_only
    time_creations without_agent
  done
  echo 'confinement: {enabled: false}' >"$STATE/berth/added.yaml"
  for component in scheduler webhook; do halt "$component" TERM && launch "$component"; done
  for round in 1 2 3; do time_beside_spinner unconfined; done
}

# Each contestant's median and quartiles, over all rounds.
summarise_confinement() {
  jq --slurp --raw-output 'group_by([.measure, .contestant])[] | (map(.samples[]) | sort) as $all |
    [2, 1, 3 | $all[($all | length) * . / 4 | floor]] as [$median, $low, $high] |
    "\(.[0].measure), \(.[0].contestant): \($median) [\($low), \($high)]"' \
    "$SAMPLES"
}
