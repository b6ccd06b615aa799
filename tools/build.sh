# shellcheck shell=bash
# Building with CMake and Ninja.

# choose_sanitizer LIST: later builds and clusters, in child processes too, use that build.
choose_sanitizer() {
  [[ $1 =~ ^(address|undefined|address,undefined|thread)$ ]] ||
    die "--sanitize takes address,undefined or thread, not '$1'"
  BUILD=$ROOT/build-${1//,/-}
  export BERTH_SANITIZE=$1 BERTH_BUILD_DIR=$BUILD
  export LSAN_OPTIONS=suppressions=$TOOLS/leaks.supp:print_suppressions=0
}

# build_in FOLDER [TARGET...]: through the command in WRAPPER, configured with CMAKE_OPTIONS. The
# lock keeps two clusters from running Ninja in one folder at once.
build_in() {
  local run=(flock "$1/.lock" nice "${WRAPPER[@]}")
  { mkdir -p "$1" 2>/dev/null && [[ -w $1 ]]; } ||
    die "cannot write to $1; run this as its owner, or set BERTH_BUILD_DIR"
  [[ -f $1/build.ninja ]] || quietly "${run[@]}" cmake -S "$ROOT" -B "$1" -G Ninja \
    "-DBERTH_SANITIZE=${BERTH_SANITIZE:-}" "${CMAKE_OPTIONS[@]}"
  "${run[@]}" ninja -C "$1" -j "$(nproc)" "${@:2}" >&2 || die "the build in $1 failed"
}

# build [TARGET...]
build() {
  local WRAPPER=() CMAKE_OPTIONS=()
  install_packages "${BUILD_PACKAGES[@]}" "${TEST_PACKAGES[@]}"
  build_in "$BUILD" "$@"
}

# Prints ccache's folder, which builds in other roots share.
compiler_cache() {
  local folder
  install_packages ccache
  folder=$(ccache --get-config cache_dir)
  mkdir -p "$folder"
  echo "$folder"
}

# build_folder RELEASE: where the scheduler for that Slurm is built.
build_folder() {
  if needs_root "$1"; then echo "$BUILD-$1"; else echo "$BUILD"; fi
}

# build_scheduler RELEASE: for another Slurm than the machine's it is only tested, so not optimised.
build_scheduler() {
  local WRAPPER CMAKE_OPTIONS=(-DBERTH_TESTS=OFF -DCMAKE_BUILD_TYPE=None)
  if needs_root "$1"; then
    install_slurm "$1"
    WRAPPER=(unshare --mount "$TOOLS/bin/with-root" "$(root_of "$1")")
    build_in "$(build_folder "$1")" berth-scheduler
  else
    build berth-scheduler
  fi
}
