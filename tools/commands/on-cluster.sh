# shellcheck shell=bash
# on-cluster NAME 'OPTION...' STEP...
#   What CTest runs for a line of e2e/clusters.cmake: starts a cluster of its own with those options
#   of `up`, takes the steps, and keeps the logs.
SANITIZER_REPORT='(ERROR|WARNING): [A-Za-z]+Sanitizer|: runtime error: '
(($# > 2)) || die "on-cluster needs a name, options and steps; use ./dev e2e"
results=$(results_folder)/$1 failed=0
read -r -a options <<<"$2"
export BERTH_CLUSTER=$BERTH_CLUSTER-$$
STATE=$CACHE/clusters/$BERTH_CLUSTER
# Threads that wake each other cost a fifth of a cluster's CPU time, and other clusters need the cores.
export GOMAXPROCS=1
cd "$ROOT" || exit
mkdir -p "$results"

# Stops Berth gently, so that it reports leaks.
retire_cluster() {
  local name
  if running control; then
    for name in "${REPLICAS[@]}" other-scheduler webhook; do
      ! running "$name" || ./dev stop "$name" || { say "$name exited with status $?" && failed=1; }
    done
  fi
  if [[ -d $STATE/log ]]; then
    cp --recursive "$STATE/log" "$results/"
    ! grep --recursive --after-context 40 -E "$SANITIZER_REPORT" "$STATE/log" || failed=1
  fi
  tear_down
  ((failed == 0)) || exit 1
}

# run_suite SUITE FILTER
run_suite() {
  local filter=${BERTH_FILTER:-$2}
  if [[ -n ${BERTH_LEAVE_OUT_TWINS:-} ]]; then
    [[ $filter == *-* ]] || filter+=-
    filter+=$(awk '/^[A-Z]/ { printf ":%s", $1 }' e2e/twins.txt)
  fi
  GTEST_OUTPUT=json:$results/ timeout --foreground "${BERTH_SUITE_TIME_LIMIT:-30m}" \
    "$BUILD/bin/e2e_$1" --gtest_brief=1 "--gtest_filter=$filter" 2>&1 | tee --append "$results/output"
}

trap retire_cluster EXIT
./dev up "${options[@]}"
for step in "${@:3}"; do
  read -r suite argument <<<"$step"
  if [[ $suite == reconfigure ]]; then
    ./dev reconfigure "$argument"
  elif [[ $suite == "${BERTH_ONLY_SUITE:-$suite}" ]]; then
    run_suite "$suite" "${argument:-*}" || failed=1
  fi
done
