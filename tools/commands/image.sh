# shellcheck shell=bash
# image [--slurm 22.05|24.11|26.05]
#   Builds the Dockerfile, with buildah, on the Debian that has that Slurm (default: 24.11).
(($# == 0)) || [[ $1 == --slurm ]] || die "image has no option '$1'; see ./dev help"
(($#)) || set -- --slurm 24.11
check_release "${2:-}"
check_image "$2"
