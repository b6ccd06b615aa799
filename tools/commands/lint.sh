# shellcheck shell=bash
# lint [FILE.cpp...]
#   Runs clang-format, shellcheck, Ruff and clang-tidy; the last only on the given files' batches.
install_linters
build build.ninja
begin_results
start_lint "$@"
finish_results
