# shellcheck shell=bash
# A test run's tasks and results. Each task has a folder in $RESULTS with its `output`, and with
# `verdicts`: one line per test, which starts with PASS or FAIL.

TASKS=()
TEST_CLUSTERS=()

begin_results() {
  cd "$ROOT" || exit
  RESULTS=$BUILD/test-results/$BERTH_CLUSTER
  rm -rf "$RESULTS"
  mkdir -p "$RESULTS"
  trap abandon_tasks EXIT
}

# in_background CMD...: in a process group of its own, so that it can be ended as a whole.
in_background() {
  set -m
  "$@" </dev/null &
  TASKS+=($!)
  set +m
}

abandon_tasks() {
  local task cluster
  for task in "${TASKS[@]}"; do kill -TERM -- "-$task" 2>/dev/null || true; done
  for cluster in "${TEST_CLUSTERS[@]}"; do BERTH_CLUSTER=$cluster "$ROOT/dev" down; done
}

# check NAME CMD...: counts a command as one test, or as the cases of its GoogleTest report.
check() {
  local verdict=PASS began=$SECONDS
  mkdir -p "$RESULTS/$1"
  # In the background, because `set -e` has no effect inside a condition.
  "${@:2}" &>"$RESULTS/$1/output" &
  wait $! || verdict=FAIL
  case_verdicts "$1" "$RESULTS/$1" >"$RESULTS/$1/verdicts"
  grep -q "^$verdict" "$RESULTS/$1/verdicts" || echo "$verdict $1" >>"$RESULTS/$1/verdicts"
  say "$1: $(count_verdicts "$RESULTS/$1") in $((SECONDS - began)) s"
}

# case_verdicts NAME FOLDER: from GoogleTest's report, if there is one. A skipped test has failed.
case_verdicts() {
  [[ ! -s $2/report.json ]] || jq --raw-output --arg name "$1" '.testsuites[].testsuite[]
    | "\(if .failures or .result != "COMPLETED" then "FAIL" else "PASS" end) \($name): "
      + "\(.classname).\(.name)"' "$2/report.json"
}

count_verdicts() {
  find "$1" -name verdicts -exec cat {} + |
    awk '{ count[$1]++ } END { printf "%d passed, %d failed\n", count["PASS"], count["FAIL"] }'
}

await_tasks() {
  wait_all "${TASKS[@]}" || check tasks die "a task of the test run broke off"
  TASKS=()
}

# Waits for the tasks, shows what failed, and ends with the count.
finish_results() {
  local verdicts failed=0
  await_tasks
  for verdicts in "$RESULTS"/*/verdicts; do
    grep -q ^FAIL "$verdicts" || continue
    failed=1
    echo "=== ${verdicts%/*}/output"
    grep -Ev '^\[( RUN      |       OK |----------)\]' "${verdicts%/*}/output" | tail -n 400 || true
  done
  grep --no-filename ^FAIL "$RESULTS"/*/verdicts || true
  count_verdicts "$RESULTS"
  return "$failed"
}
