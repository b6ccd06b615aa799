# shellcheck shell=bash
# Running CTest with the tests that need ./dev: see cmake/DevTests.cmake.

results_folder() { echo "$BUILD/test-results/$BERTH_CLUSTER"; }

dev_ctest() { ctest --test-dir "$BUILD" --build-config dev "$@"; }

# labels_of KIND CTEST_OPTION...: the suites, or the releases of Slurm, of the tests that these select.
labels_of() {
  dev_ctest --show-only=json-v1 "${@:2}" | jq --raw-output --arg prefix "$1:" '[.tests[].properties[]
    | select(.name == "LABELS").value[] | select(startswith($prefix)) | ltrimstr($prefix)] | unique[]'
}

# fetch_clusters CTEST_OPTION...
fetch_clusters() {
  local release
  install_cluster
  for release in $(labels_of slurm "$@"); do install_slurm "$release"; done
}

# prepare_clusters CTEST_OPTION...: fetches and builds what they need, so that no cluster has to.
prepare_clusters() {
  local suites release fetching
  fetch_clusters "$@" &
  fetching=$!
  mapfile -t suites < <(if [[ -n ${BERTH_ONLY_SUITE:-} ]]; then echo "$BERTH_ONLY_SUITE"; else labels_of suite "$@"; fi)
  build "${suites[@]/#/e2e_}"
  wait "$fetching"
  for release in $(labels_of slurm "$@"); do build_scheduler "$release"; done
}

forget_results() {
  rm -rf "$(results_folder)"
  mkdir -p "$(results_folder)"
}

# run_tests AT_ONCE CTEST_OPTION...
run_tests() {
  BERTH_IS_BUILT=1 GTEST_OUTPUT=json:$(results_folder)/ \
    dev_ctest --output-on-failure --no-tests=error --no-label-summary --parallel "$@"
}

# A test of CTest's is a whole program or cluster. This counts their cases.
count_cases() {
  find "$(results_folder)" -name '*.json' -exec cat {} + | jq --slurp --raw-output '
    (map(.failures) | add // 0) as $failed | "\((map(.tests) | add // 0) - $failed) passed, \($failed) failed"'
}
