# shellcheck shell=bash
# Builds the repository's Dockerfile with buildah, on a Debian base that is made here.

BERTH_IMAGE=localhost/berth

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

# build_image RELEASE: makes $BERTH_IMAGE:RELEASE and its archive.
build_image() {
  local compiled suite=${SUITE_OF_SLURM[$1]} image=$BERTH_IMAGE:$1 archive
  require_root
  compiled=$(compiler_cache)
  archive=$(image_archive "$1")
  mkdir -p "$BUILD"
  once buildah buildah unpack_layer buildah buildah golang-github-containers-common
  once "base-$suite" "$suite" make_base_image "$suite"
  say "building $image (some minutes the first time)"
  quietly run_buildah build --layers --network host --pull-never --tag "$image" \
    --build-arg "BASE_IMAGE=localhost/debian:$suite" --build-arg WERROR=ON \
    --build-arg CCACHE_DIR=/shared --volume "$compiled:/shared" "$ROOT"
  rm -f "$archive.$$"
  quietly run_buildah push "$image" "docker-archive:$archive.$$:$image"
  mv "$archive.$$" "$archive"
}

# check_image RELEASE: builds the image, and sees that its scheduler starts and is for that Slurm.
check_image() {
  local container version
  build_image "$1"
  container=$(run_buildah from --pull-never "$BERTH_IMAGE:$1")
  version=$(run_buildah run --network host "$container" berth-scheduler --version 2>&1) || true
  quietly run_buildah rm "$container"
  [[ $version == *"built for Slurm $1."* ]] || die "the image for Slurm $1 says: $version"
  say "$(image_archive "$1"): $version"
}
