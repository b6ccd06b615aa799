# shellcheck shell=bash
# test [--sanitize address,undefined|thread]
#   Installs, builds, lints, and runs the unit and end-to-end tests.
if [[ ${1:-} == --sanitize ]]; then
  choose_sanitizer "${2:-}"
  shift 2
fi
(($# == 0)) || die "test has no option '$1'; see ./dev help"

run_unit_tests() {
  local name
  for name in $(ctest --test-dir "$BUILD" --show-only=json-v1 | jq --raw-output '.tests[].name'); do
    GTEST_OUTPUT=json:$RESULTS/unit-$name/report.json check "unit-$name" \
      ctest --test-dir "$BUILD" --output-on-failure --no-tests=error --tests-regex "^$name\$"
  done
}

require_root
begin_results
install_packages "${BUILD_PACKAGES[@]}" "${TEST_PACKAGES[@]}" "${LINT_PACKAGES[@]}"
mapfile -t suites < <(all_suites)
plan_runs "${suites[@]}"
build
prepare_runs
say "built after $SECONDS s"
start_workers
in_background run_unit_tests
[[ -n ${BERTH_SANITIZE:-} ]] || start_lint
finish_results
