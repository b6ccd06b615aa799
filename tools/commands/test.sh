# shellcheck shell=bash
# test [--unit | --all] [--sanitize address,undefined|thread]
#   Installs, builds, lints, and runs the unit and end-to-end tests. --unit runs only the tests
#   that need no cluster and no root. --all adds the slow runs: every release of Slurm with both
#   kinds of placeholder, the images, and the unit tests under ASan and UBSan.
extent=usual
while (($#)); do
  case $1 in
    --all | --unit)
      [[ $extent == usual || $extent == "$1" ]] || die "test takes --unit or --all, not both"
      extent=$1
      ;;
    --sanitize) choose_sanitizer "${2:-}" && shift ;;
    *) die "test has no option '$1'; see ./dev help" ;;
  esac
  shift
done

# run_unit_tests PREFIX
run_unit_tests() {
  local name
  check "$1-build" build unit-tests
  for name in $(ctest --test-dir "$BUILD" --show-only=json-v1 | jq --raw-output '.tests[].name'); do
    GTEST_OUTPUT=json:$RESULTS/$1-$name/report.json check "$1-$name" \
      nice ctest --test-dir "$BUILD" --output-on-failure --no-tests=error --tests-regex "^$name\$"
  done
}

# What needs no cluster, in turn, so that the clusters keep their share of the machine.
run_local_checks() {
  check build build
  run_unit_tests unit
  [[ $extent == --all && -z ${BERTH_SANITIZE:-} ]] || return 0
  check image-22.05 check_image 22.05 # The Helm suite builds the others.
  choose_sanitizer address,undefined
  run_unit_tests sanitized
}

fetch_clusters() {
  local release
  install_cluster
  for release in $(planned_releases); do install_slurm "$release"; done
  install_dra
  install_newer_containerd
}

if [[ $extent == --unit ]]; then
  build unit-tests
  begin_results
  run_unit_tests unit
  finish_results
  exit
fi

[[ $extent == --all ]] || SKIP_SLOW=1
mapfile -t suites < <(all_suites)
plan_runs "${suites[@]}"

# The end-to-end suites start as early as they can. They mostly wait, and the rest fills the time.
require_root
install_linters
install_packages "${BUILD_PACKAGES[@]}" "${TEST_PACKAGES[@]}" "${CLUSTER_PACKAGES[@]}" \
  "${ROOT_PACKAGES[@]}" "${DRA_PACKAGES[@]}"
begin_results
say "packages are installed after $SECONDS s"
in_background fetch_clusters
prepare_runs
say "starting the suites after $SECONDS s"
in_background run_local_checks
[[ -n ${BERTH_SANITIZE:-} ]] || start_lint
if [[ $extent == --all ]]; then
  # Beside four busy clusters a compiler gets so little time that its suite would run out of it.
  ONLY_KIND=builds BERTH_TEST_CLUSTERS=2 start_workers
  await_tasks
fi
start_workers
finish_results
