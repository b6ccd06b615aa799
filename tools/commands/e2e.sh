# shellcheck shell=bash
# e2e [--sanitize LIST] [--slurm RELEASE] [--on CLUSTER | --here] SUITE [FILTER]
#   Runs a suite of e2e/ on each cluster that e2e/clusters.cmake has for it, or on those with one
#   release of Slurm, or on the one of that name, or with --here on the one that is up.
here=0 selection=() status=0
while [[ ${1:-} == --* ]]; do
  case $1 in
    --sanitize) choose_sanitizer "${2:-}" && shift ;;
    --slurm) check_release "${2:-}" && selection+=(--label-regex "^slurm:$2\$") && shift ;;
    --on) selection+=(--tests-regex "^(${2:-})\$") && shift ;;
    --here) here=1 ;;
    *) die "e2e has no option '$1'; see ./dev help" ;;
  esac
  shift
done
suites=$(cd "$ROOT/e2e" && printf '%s\n' */*_test.cpp | cut -d / -f 1 | uniq | xargs)
[[ " $suites " == *" ${1:-} "* ]] || die "no suite '${1:-}'; there are: $suites"
if ((here)); then
  build "e2e_$1"
  cd "$ROOT" || exit
  exec "$BUILD/bin/e2e_$1" "--gtest_filter=${2:-*}"
fi
export BERTH_ONLY_SUITE=$1 BERTH_FILTER=${2:-}
selection+=(--label-regex "^suite:$1\$")
build build.ninja
forget_results
prepare_clusters "${selection[@]}"
run_tests "${BERTH_TEST_CLUSTERS:-4}" "${selection[@]}" || status=1
count_cases
exit "$status"
