# shellcheck shell=bash
# e2e [--sanitize LIST] [--slurm RELEASE] [--here] SUITE [FILTER]
#   Runs a suite of e2e/ on each cluster that it declares, or on those with one release of Slurm,
#   or with --here on the one that is up.
here=0
while [[ ${1:-} == --* ]]; do
  case $1 in
    --sanitize) choose_sanitizer "${2:-}" && shift ;;
    --slurm) check_release "${2:-}" && ONLY_SLURM=$2 && shift ;;
    --here) here=1 ;;
    *) die "e2e has no option '$1'; see ./dev help" ;;
  esac
  shift
done
plan_runs "${1:-}"
FILTER=${2:-}
if ((here)); then
  build "e2e_$1"
  cd "$ROOT" || exit
  exec "$BUILD/bin/e2e_$1" "--gtest_filter=${FILTER:-*}"
fi
begin_results
prepare_runs
start_workers
finish_results
