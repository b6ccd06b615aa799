# shellcheck shell=bash
# Slurm 24.11 comes from a cached Debian 13 root. The cluster lays that root's /usr over its own,
# and the scheduler, which must match libslurm, is built with that root's compiler.

MODERN_ROOT=$CACHE/trixie
MODERN_SLURM=(slurmctld slurmd slurmdbd sackd slurm-client slurm-wlm-basic-plugins
  slurm-wlm-mysql-plugin slurm-wlm-jwt-plugin)

debian_mirror() {
  # shellcheck disable=SC2016 # apt expands it
  apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' 'Identifier: Packages' | sed -n 1p
}

# In its own mount and pid namespaces, so that no mount or process outlives the command.
in_modern_root() {
  DEBIAN_FRONTEND=noninteractive quietly unshare --mount --pid --fork --root "$MODERN_ROOT" \
    --mount-proc "$@"
}

make_modern_root() {
  local mirror
  install_packages debootstrap debian-archive-keyring
  [[ -n $(debian_mirror) ]] || apt_get check
  mirror=$(debian_mirror)
  [[ -n $mirror ]] || die "apt names no Debian mirror, which Slurm 24.11 comes from"
  say "making a Debian 13 root in $MODERN_ROOT (a few minutes, once)"
  rm -rf --one-file-system "$MODERN_ROOT"
  mkdir -p "$MODERN_ROOT/etc/dpkg/dpkg.cfg.d"
  printf '%s\n' force-unsafe-io 'path-exclude=/usr/share/'{doc,man,locale}'/*' \
    >"$MODERN_ROOT/etc/dpkg/dpkg.cfg.d/quick"
  quietly nice unshare --mount --pid --fork --mount-proc \
    debootstrap --variant=minbase trixie "$MODERN_ROOT" "$mirror"
  apt-config dump | grep -i '^Acquire::.*proxy' >"$MODERN_ROOT/etc/apt/apt.conf.d/proxy" || true
  printf '#!/bin/sh\nexit 101\n' | install -m 755 /dev/stdin "$MODERN_ROOT/usr/sbin/policy-rc.d"
}

fill_modern_root() {
  say "installing Slurm and a compiler in $MODERN_ROOT"
  in_modern_root apt-get update
  in_modern_root nice apt-get install --yes --no-install-recommends "$@"
  in_modern_root apt-get clean
  link_slurm_daemons "$MODERN_ROOT"
}

install_modern_root() {
  # This machine's openssl program does not work with that root's library.
  local packages=("${MODERN_SLURM[@]}" "${BUILD_PACKAGES[@]}" openssl)
  once trixie-base minbase make_modern_root
  once trixie-packages "${packages[*]}" fill_modern_root "${packages[@]}"
}

modern_libraries() { echo "$MODERN_ROOT/usr/lib/$(uname --machine)-linux-gnu"; }

modern_build_folder() { echo "$BUILD-24.11"; }

# The webhook and the CLI are built for this machine. cpprestsdk keeps its file name across
# releases although Boost's types in its interface change, so this machine's copy goes on top.
modern_usr_layers() {
  local libraries
  libraries=usr/lib/$(uname --machine)-linux-gnu
  mkdir -p "$STATE/layer/$libraries"
  find "/$libraries" -maxdepth 1 -name 'libcpprest.so.*' -exec cp {} "$STATE/layer/$libraries" \;
  echo "$STATE/layer/usr:$MODERN_ROOT/usr:$CACHE/layers/servers/usr"
}

build_modern_scheduler() {
  local folder tools=(unshare --mount "$PARTS/bin/with-root" "$MODERN_ROOT")
  folder=$(modern_build_folder)
  install_modern_root
  mkdir -p "$folder"
  tools=(flock "$folder/.lock" nice "${tools[@]}")
  [[ -f $folder/build.ninja ]] || quietly "${tools[@]}" cmake -S "$ROOT" -B "$folder" -G Ninja \
    -DBERTH_TESTS=OFF "-DBERTH_SANITIZE=${BERTH_SANITIZE:-}"
  "${tools[@]}" ninja -C "$folder" -j "$(nproc)" berth-scheduler >&2 ||
    die "the build against Slurm 24.11 failed"
}
