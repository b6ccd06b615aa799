# shellcheck shell=bash
# Builds the repository's Dockerfile with buildah, on a Debian base that is made here.

BERTH_IMAGE=localhost/berth

# The chart's default.
usual_tag() { sed -n 's/^appVersion: *//p' "$ROOT/charts/berth/Chart.yaml" | tr -d '"'; }

image_archive() { echo "$BUILD/image-$1.tar"; }

# buildah is only unpacked, and keeps its images in $CACHE.
run_buildah() {
  mkdir -p "$CACHE"/buildah/{tmp,run}
  TMPDIR=$CACHE/buildah/tmp BUILDAH_ISOLATION=chroot with_layer buildah nice buildah \
    --root "$CACHE/buildah/images" --runroot "$CACHE/buildah/run" --storage-driver overlay "$@"
}

# make_base_image SUITE
make_base_image() {
  local root=$CACHE/buildah/base-$1 container
  make_root "$1" "$root"
  rm -rf "${root:?}"/dev/*
  container=$(run_buildah from scratch)
  quietly run_buildah add "$container" "$root" /
  quietly run_buildah config --env PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin "$container"
  quietly run_buildah commit --rm "$container" "localhost/debian:$1"
  rm -rf --one-file-system "$root"
}

# build_image [RELEASE]: makes $BERTH_IMAGE:RELEASE and its archive. With no release it has the usual
# tag, and the Dockerfile its own defaults, whose names the bases that are made here therefore get.
build_image() {
  local compiled suite tag=${1:-$(usual_tag)} suites=(trixie forky) options=() archive
  require_root
  compiled=$(compiler_cache)
  archive=$(image_archive "$tag")
  mkdir -p "$BUILD"
  if (($#)); then
    suites=("${SUITE_OF_SLURM[$1]}")
    options=(--build-arg "BASE_IMAGE=localhost/debian:${suites[0]}")
  fi
  once buildah buildah unpack_layer buildah buildah golang-github-containers-common
  for suite in "${suites[@]}"; do
    once "base-$suite" "$suite" make_base_image "$suite"
    quietly run_buildah tag "localhost/debian:$suite" "docker.io/library/debian:${suite/trixie/13}-slim"
  done
  say "building $BERTH_IMAGE:$tag (some minutes the first time)"
  quietly run_buildah build --layers --network host --pull-never --tag "$BERTH_IMAGE:$tag" \
    "${options[@]}" --build-arg WERROR=ON --build-arg CCACHE_DIR=/shared \
    --volume "$compiled:/shared" "$ROOT"
  rm -f "$archive.$$"
  quietly run_buildah push "$BERTH_IMAGE:$tag" "docker-archive:$archive.$$:$BERTH_IMAGE:$tag"
  mv "$archive.$$" "$archive"
}

# check_image [RELEASE]: builds the image, and sees that it has just the builds that it should.
check_image() {
  local container version tag=${1:-$(usual_tag)}
  build_image "$@"
  container=$(run_buildah from --pull-never "$BERTH_IMAGE:$tag")
  version=$(run_buildah run --network host "$container" berth-scheduler --version 2>&1) || true
  quietly run_buildah rm "$container"
  [[ $(grep -oP 'Slurm \K\d+\.\d+' <<<"$version" | xargs) == "${1:-26.05 24.11}" ]] ||
    die "the image $tag says: $version"
  say "$(image_archive "$tag"): ${version//$'\n'/; }"
}
