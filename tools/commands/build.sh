# shellcheck shell=bash
# build [--sanitize address,undefined|thread] [TARGET...]
#   Installs what is missing, and builds.
if [[ ${1:-} == --sanitize ]]; then
  choose_sanitizer "${2:-}"
  shift 2
fi
build "$@"
