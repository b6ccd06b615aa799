# shellcheck shell=bash
# test [--all] [--sanitize address,undefined|thread]
#   Installs, builds, lints, and runs the unit and end-to-end tests. A suite that has a file
#   named `slow` runs only with --all.
all=0
while (($#)); do
  case $1 in
    --all) all=1 ;;
    --sanitize) choose_sanitizer "${2:-}" && shift ;;
    *) die "test has no option '$1'; see ./dev help" ;;
  esac
  shift
done

fetch_clusters() {
  install_cluster
  install_helm
  install_modern_root
}

run_unit_tests() {
  local name
  check build build
  for name in $(ctest --test-dir "$BUILD" --show-only=json-v1 | jq --raw-output '.tests[].name'); do
    GTEST_OUTPUT=json:$RESULTS/unit-$name/report.json check "unit-$name" \
      ctest --test-dir "$BUILD" --output-on-failure --no-tests=error --tests-regex "^$name\$"
  done
}

suites=()
for suite in $(all_suites); do
  [[ $all == 0 && -e $ROOT/e2e/$suite/slow ]] || suites+=("$suite")
done
plan_runs "${suites[@]}"

# The end-to-end suites start as early as they can. They mostly wait, and the rest fills the time.
require_root
begin_results
install_packages "${BUILD_PACKAGES[@]}" "${TEST_PACKAGES[@]}" "${LINT_PACKAGES[@]}" \
  "${CLUSTER_PACKAGES[@]}"
in_background fetch_clusters
prepare_runs
say "starting the suites after $SECONDS s"
start_workers
in_background run_unit_tests
[[ -n ${BERTH_SANITIZE:-} ]] || start_lint
finish_results
