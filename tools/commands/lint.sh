# shellcheck shell=bash
# lint [--only format|shell|python|tidy|gcc|gcc-tests] [FILE.cpp...]
#   Runs clang-format, shellcheck and Ruff, and then clang-tidy and g++ on the given files' batches.
checks=(format shell python tidy gcc gcc-tests) status=0
if [[ ${1:-} == --only ]]; then
  [[ " ${checks[*]} " == *" ${2:-} "* ]] || die "--only takes one of ${checks[*]}, not '${2:-}'"
  checks=("$2")
  shift 2
fi
install_packages "${LINT_PACKAGES[@]}"
[[ -n ${BERTH_IS_BUILT:-} ]] || build build.ninja
for check in "${checks[@]}"; do
  # In the background, because `set -e` has no effect inside a condition.
  "check_${check//-/_}" "$@" &
  wait $! || { say "the check '$check' failed" && status=1; }
done
exit "$status"
