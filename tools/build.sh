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

# The build is quick, unless BERTH_OPTIMISE is set: little optimised, and by clang, which takes a third
# of g++'s time. ccache makes it cheap to go back and forth.
configure() {
  local release roots="" quick=ON compiler=/usr/bin/clang++-22 settings fresh=()
  for release in "${!SUITE_OF_SLURM[@]}"; do
    ! needs_root "$release" || roots+="${roots:+;}$release=$(root_of "$release")"
  done
  [[ -z ${BERTH_OPTIMISE:-}${BERTH_SANITIZE:-} ]] || quick=OFF compiler=/usr/bin/g++
  settings=("BERTH_SANITIZE:STRING=${BERTH_SANITIZE:-}" "BERTH_SLURM_ROOTS:STRING=$roots"
    "BERTH_HOST_SLURM:STRING=$HOST_SLURM" "BERTH_QUICK:BOOL=$quick")
  # CMake would drop the other settings on meeting a new compiler.
  if ! grep -qsx "CMAKE_CXX_COMPILER:[A-Z]*=$compiler" "$BUILD/CMakeCache.txt"; then
    fresh=(--fresh "-DCMAKE_CXX_COMPILER=$compiler")
  elif [[ -f $BUILD/build.ninja ]] && ! printf '%s\n' "${settings[@]}" | grep -qvxFf "$BUILD/CMakeCache.txt"; then
    return
  fi
  quietly flock "$BUILD/.lock" cmake -S "$ROOT" -B "$BUILD" -G Ninja "${fresh[@]}" "${settings[@]/#/-D}"
}

# build [TARGET...]: the lock keeps two clusters from running Ninja in one folder at once.
build() {
  install_packages "${BUILD_PACKAGES[@]}" "${TEST_PACKAGES[@]}"
  { mkdir -p "$BUILD" 2>/dev/null && [[ -w $BUILD ]]; } ||
    die "cannot write to $BUILD; run this as its owner, or set BERTH_BUILD_DIR"
  configure
  flock "$BUILD/.lock" nice ninja -C "$BUILD" -j "$(nproc)" "$@" >&2 ||
    die "the build in $BUILD failed"
}

# Prints ccache's folder, which builds in other roots share.
compiler_cache() {
  local folder
  install_packages ccache
  folder=$(ccache --get-config cache_dir)
  mkdir -p "$folder"
  echo "$folder"
}

# scheduler_for RELEASE: the name of the program that is linked with that Slurm.
scheduler_for() {
  if needs_root "$1"; then echo "berth-scheduler-$1"; else echo berth-scheduler; fi
}

# build_scheduler RELEASE
build_scheduler() {
  install_slurm "$1"
  build "$(scheduler_for "$1")"
}
