# shellcheck shell=bash
# Building with CMake and Ninja.

# choose_sanitizer LIST: later builds and clusters, in child processes too, use that build.
choose_sanitizer() {
  [[ $1 =~ ^(address|undefined|address,undefined|thread)$ ]] ||
    die "--sanitize takes address,undefined or thread, not '$1'"
  BUILD=$ROOT/build-${1//,/-}
  export BERTH_SANITIZE=$1 BERTH_BUILD_DIR=$BUILD
  export LSAN_OPTIONS=suppressions=$PARTS/leaks.supp:print_suppressions=0
}

# build [TARGET...]: the lock keeps two clusters from running Ninja in one folder at once.
build() {
  install_packages "${BUILD_PACKAGES[@]}" "${TEST_PACKAGES[@]}"
  mkdir -p "$BUILD"
  [[ -f $BUILD/build.ninja ]] || quietly flock "$BUILD/.lock" \
    cmake -S "$ROOT" -B "$BUILD" -G Ninja "-DBERTH_SANITIZE=${BERTH_SANITIZE:-}"
  flock "$BUILD/.lock" nice ninja -C "$BUILD" -j "$(nproc)" "$@" >&2 || die "the build failed"
}
