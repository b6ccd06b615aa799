# shellcheck shell=bash
# Runs end-to-end suites. Each line of e2e/SUITE/clusters is one run: the options of `./dev up`,
# or `default`, and then perhaps ` -- ` and a GoogleTest filter. `./dev test` leaves the lines that
# start with `slow: ` or `builds: ` to --all. The latter compile Berth again.

SANITIZER_REPORT='(ERROR|WARNING): [A-Za-z]+Sanitizer|: runtime error: '
SUITE_TIME_LIMIT=25m

# all_suites: the one with the most code first, as a guess at which takes longest.
all_suites() {
  local declaration
  for declaration in "$ROOT"/e2e/*/clusters; do
    echo "$(cat "${declaration%/*}"/*.cpp | wc --bytes) $(basename "${declaration%/*}")"
  done | sort --reverse --numeric-sort | cut -d ' ' -f 2
}

# release_of OPTIONS
release_of() {
  if [[ $1 =~ --slurm\ ([0-9.]+) ]]; then echo "${BASH_REMATCH[1]}"; else echo "$HOST_SLURM"; fi
}

# plan_runs SUITE...: fills the arrays RUN_*. It heeds SKIP_SLOW and ONLY_SLURM.
plan_runs() {
  local suite line filter kind
  RUN_SUITE=() RUN_OPTIONS=() RUN_FILTER=() RUN_KIND=()
  for suite in "$@"; do
    [[ -f $ROOT/e2e/$suite/clusters ]] || die "no suite '$suite'; there are: $(all_suites | xargs)"
    while read -r line; do
      [[ -n $line && $line != '#'* ]] || continue
      kind=usual
      [[ ! $line =~ ^(slow|builds):\  ]] || kind=${BASH_REMATCH[1]}
      [[ -z ${SKIP_SLOW:-} || $kind == usual ]] || continue
      [[ -z ${ONLY_SLURM:-} || $(release_of "$line") == "$ONLY_SLURM" ]] || continue
      line=${line#"$kind: "} filter='*'
      [[ $line != *' -- '* ]] || filter=${line##* -- }
      RUN_SUITE+=("$suite") RUN_OPTIONS+=("${line% -- *}") RUN_FILTER+=("$filter") RUN_KIND+=("$kind")
    done <"$ROOT/e2e/$suite/clusters"
  done
  ((${#RUN_SUITE[@]})) || die "no run of $* is on Slurm ${ONLY_SLURM:-}; see its file 'clusters'"
}

planned_releases() {
  local options
  for options in "${RUN_OPTIONS[@]}"; do release_of "$options"; done | sort --unique
}

# Builds what the planned runs need, so that no cluster has to.
prepare_runs() {
  local release
  build "${RUN_SUITE[@]/#/e2e_}"
  install_cluster
  for release in $(planned_releases); do build_scheduler "$release"; done
}

# claim_run OPTIONS: prints the number of a run that nobody has taken, if possible one that can use
# a cluster started with OPTIONS. It heeds ONLY_KIND.
claim_run() {
  local any run
  for any in 0 1; do
    for run in "${!RUN_SUITE[@]}"; do
      [[ -z ${ONLY_KIND:-} || ${RUN_KIND[run]} == "$ONLY_KIND" ]] || continue
      if [[ $any == 1 || ${RUN_OPTIONS[run]} == "$1" ]] && mkdir "$RESULTS/$run" 2>/dev/null; then
        echo "$run"
        return
      fi
    done
  done
  return 1
}

# retire_cluster RUN: stops Berth gently, so that it reports leaks, and keeps the logs with RUN.
retire_cluster() {
  local name reports
  if running control; then
    for name in "${REPLICAS[@]}" other-scheduler webhook; do
      ! running "$name" || "$ROOT/dev" stop "$name" ||
        record_failure "$1" "$name exited with status $? on SIGTERM"
    done
  fi
  if [[ -d $STATE/log ]]; then
    cp --recursive "$STATE/log" "$RESULTS/$1/"
    if reports=$(grep --recursive --after-context 40 -E "$SANITIZER_REPORT" "$STATE/log"); then
      echo "$reports" >>"$RESULTS/$1/output"
      record_failure "$1" "a sanitizer's report in a daemon's log"
    fi
  fi
  "$ROOT/dev" down
}

describe_run() { echo "${RUN_SUITE[$1]} (${RUN_OPTIONS[$1]})"; }

# record_failure RUN WHAT
record_failure() { echo "FAIL $(describe_run "$1"): $2" >>"$RESULTS/$1/verdicts"; }

start_cluster_for() {
  local words=()
  [[ ${RUN_OPTIONS[$1]} == default ]] ||
    mapfile -t words < <(xargs printf '%s\n' <<<"${RUN_OPTIONS[$1]}")
  BERTH_IS_BUILT=1 "$ROOT/dev" up "${words[@]}" &>>"$RESULTS/$1/output"
}

# run_suite RUN: fails if a test does.
run_suite() {
  local folder=$RESULTS/$1 status=0
  timeout --foreground "$SUITE_TIME_LIMIT" "$BUILD/bin/e2e_${RUN_SUITE[$1]}" \
    "--gtest_filter=${FILTER:-${RUN_FILTER[$1]}}" "--gtest_output=json:$folder/report.json" \
    &>>"$folder/output" || status=$?
  case_verdicts "$(describe_run "$1")" "$folder" >>"$folder/verdicts"
  ((status == 0)) || grep -q ^FAIL "$folder/verdicts" || record_failure "$1" "exit status $status"
  [[ -s $folder/verdicts ]] || record_failure "$1" "no test matches the filter"
  ! grep -q ^FAIL "$folder/verdicts"
}

# work CLUSTER: takes runs until none is left. A cluster serves again unless a test failed on it.
work() {
  local run options="" previous="" began
  export BERTH_CLUSTER=$1
  STATE=$CACHE/clusters/$1
  while run=$(claim_run "$options"); do
    began=$SECONDS
    if [[ ${RUN_OPTIONS[run]} != "$options" ]]; then
      [[ -z $previous ]] || retire_cluster "$previous"
      options=${RUN_OPTIONS[run]}
      start_cluster_for "$run" || options=""
    fi
    if [[ -z $options ]]; then
      record_failure "$run" "the cluster did not start"
    else
      run_suite "$run" || options=""
    fi
    say "$(describe_run "$run"): $(count_verdicts "$RESULTS/$run") in $((SECONDS - began)) s"
    previous=$run
  done
  [[ -z $previous ]] || retire_cluster "$previous"
}

# Starts the planned runs on several clusters at once: the suites mostly wait.
start_workers() {
  local worker
  for ((worker = 1; worker <= ${BERTH_TEST_CLUSTERS:-4}; worker++)); do
    TEST_CLUSTERS+=("$BERTH_CLUSTER-$worker")
    in_background work "$BERTH_CLUSTER-$worker"
  done
}
