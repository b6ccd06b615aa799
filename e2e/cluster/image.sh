# shellcheck shell=bash
# Builds the repository's Dockerfile with buildah, on a Debian 13 base that is made here.

BASE_IMAGE=localhost/debian:13
BERTH_IMAGE=localhost/berth:local
IMAGE_ARCHIVE=$BUILD/image.tar

# buildah is only unpacked, and keeps its images in $CACHE.
run_buildah() {
  mkdir -p "$CACHE"/buildah/{tmp,run}
  # shellcheck disable=SC2016 # the inner shell expands them
  TMPDIR=$CACHE/buildah/tmp BUILDAH_ISOLATION=chroot nice unshare --mount sh -ec \
    'for top in usr etc; do mount -t overlay -o "lowerdir=/$top:$0/$top" overlay "/$top"; done
     exec buildah "$@"' "$CACHE/layers/buildah" \
    --root "$CACHE/buildah/images" --runroot "$CACHE/buildah/run" --storage-driver overlay "$@"
}

make_base_image() {
  local root=$CACHE/buildah/base container
  say "making the base image $BASE_IMAGE (once)"
  MODERN_ROOT=$root make_modern_root
  rm -rf "$root"/var/cache/apt/archives/*.deb "$root"/var/lib/apt/lists/* "${root:?}"/dev/*
  container=$(run_buildah from scratch)
  quietly run_buildah add "$container" "$root" /
  quietly run_buildah config --env PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin "$container"
  quietly run_buildah commit --rm "$container" "$BASE_IMAGE"
  rm -rf --one-file-system "$root"
}

build_image() {
  local compiled
  install_packages ccache
  compiled=$(ccache --get-config cache_dir)
  mkdir -p "$compiled"
  once buildah buildah unpack_layer buildah buildah golang-github-containers-common
  once base-image "$BASE_IMAGE" make_base_image
  say "building $BERTH_IMAGE (some minutes the first time)"
  # With this machine's compiler cache and flags, it shares its work with `--slurm 24.11`.
  quietly run_buildah build --layers --network host --pull-never --tag "$BERTH_IMAGE" \
    --build-arg "BASE_IMAGE=$BASE_IMAGE" --build-arg WERROR=ON --build-arg CCACHE_DIR=/shared \
    --volume "$compiled:/shared" "$ROOT"
  mkdir -p "$BUILD"
  rm -f "$IMAGE_ARCHIVE"
  quietly run_buildah push "$BERTH_IMAGE" "docker-archive:$IMAGE_ARCHIVE:$BERTH_IMAGE"
}
