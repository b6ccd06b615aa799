# shellcheck shell=bash
# Messages, folders, and which system this is. It runs on any bash, and starts no process.

say() { echo "dev: $*" >&2; }

die() {
  say "$@"
  exit 1
}

# quietly CMD...: shows the output only if the command fails.
quietly() {
  local output
  output=$("$@" 2>&1) || {
    tail -n 60 <<<"$output" >&2
    die "failed: $*"
  }
}

require_root() {
  ((EUID == 0)) || die "this needs root, for packages and namespaces: run it with sudo"
}

# require_program PROGRAM PACKAGE
require_program() {
  command -v "$1" >/dev/null || die "$1 is not on the PATH; install Debian's package $2"
}

CACHE=${BERTH_CACHE_DIR:-/var/cache/berth-dev}
BUILD=${BERTH_BUILD_DIR:-build}
[[ $BUILD == /* ]] || BUILD=$ROOT/$BUILD
PATH=$PATH:/usr/sbin:/sbin

# Not os-release: that lives in /usr, which a cluster covers with a newer Debian's.
HOST_DEBIAN=${BERTH_DEBIAN:-}
[[ -n $HOST_DEBIAN || ! -r /etc/debian_version ]] || read -r HOST_DEBIAN </etc/debian_version
case ${HOST_DEBIAN%%.*} in
  12) HOST_SLURM=22.05 ;;
  13) HOST_SLURM=24.11 ;;
  *) HOST_SLURM="" ;;
esac
UNSUPPORTED_HOST="this runs on Debian 12 and 13 only; use a virtual machine with one of them, \
or build with cmake as README.md shows"
