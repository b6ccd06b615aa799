# shellcheck shell=bash
# test [--unit | --all] [--sanitize address,undefined|thread]
#   Installs, builds, lints, and runs the unit and end-to-end tests. --unit runs only the tests
#   that need no cluster and no root. --all adds the slow runs: every release of Slurm with both
#   kinds of placeholder, the images, the manual, and the unit tests under ASan and UBSan.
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

status=0 selection=(--label-regex '^usual$') without=()
[[ -z ${BERTH_SANITIZE:-} ]] || without=(--label-exclude '^lint$')
if [[ $extent == --unit ]]; then
  build unit-tests
  forget_results
  run_tests "$(nproc)" --label-regex '^unit$' --fixture-exclude-any build || status=1
else
  require_root
  install_packages "${BUILD_PACKAGES[@]}" "${TEST_PACKAGES[@]}" "${LINT_PACKAGES[@]}" \
    "${CLUSTER_PACKAGES[@]}" "${DRA_PACKAGES[@]}"
  say "packages are installed after $SECONDS s"
  [[ $HOST_SLURM == 22.05 ]] || say "Slurm 22.05 runs only on Debian 12; $HOST_SLURM takes its place"
  build build.ninja
  forget_results
  if [[ $extent == --all ]]; then
    prepare_clusters
    # Beside busy clusters a compiler gets so little time that its suite would run out of it.
    run_tests 2 --label-regex '^builds$' || status=1
    selection=(--label-regex '^(usual|slow)$')
  else
    prepare_clusters "${selection[@]}"
    export BERTH_LEAVE_OUT_TWINS=1
  fi
  say "starting the tests after $SECONDS s"
  run_tests "${BERTH_TEST_CLUSTERS:-6}" "${selection[@]}" "${without[@]}" || status=1
fi
count_cases
exit "$status"
