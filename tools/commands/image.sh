# shellcheck shell=bash
# image [--slurm 22.05|24.11|26.05]
#   Builds the Dockerfile with buildah: as it is, or on the Debian that has that one Slurm.
if (($#)); then
  [[ $1 == --slurm ]] || die "image has no option '$1'; see ./dev help"
  shift
  check_release "${1:-}"
fi
check_image "$@"
