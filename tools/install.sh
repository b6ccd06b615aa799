# shellcheck shell=bash
# Installs tools and libraries. Packages that would add a user or a service are only unpacked,
# into layers that a cluster lays over /usr in its own mount namespace.

mapfile -t BUILD_PACKAGES <"$ROOT/packaging/build-dependencies"
BUILD_PACKAGES+=(libslurm-dev mold clang-22)
TEST_PACKAGES=(libgtest-dev libgmock-dev libbenchmark-dev libcpprest-dev librapidcheck-dev curl jq
  dpkg-dev file)
LINT_PACKAGES=(git jq shellcheck clang-format-22 clang-tidy-22)
CLUSTER_PACKAGES=(iproute2 util-linux mount procps openssl curl ca-certificates jq hwloc-nox
  debian-archive-keyring)
SERVER_LAYER=(etcd-server containerd runc containernetworking-plugins busybox-static nftables
  mariadb-server-core mariadb-client-core)

# slurm_packages RELEASE
slurm_packages() {
  printf '%s\n' munge slurmctld slurmd slurmdbd slurm-client slurm-wlm-{basic-plugins,mysql-plugin}
  [[ $1 == 22.05 ]] || printf '%s\n' sackd slurm-wlm-jwt-plugin
}

# with_apt WHAT CMD...: runs a program that downloads packages, and reports its failure in one line.
with_apt() {
  local output
  output=$(DEBIAN_FRONTEND=noninteractive "${@:2}" 2>&1) ||
    die "cannot $1: $(grep -m 1 -E '^(E: |W: Failed)' <<<"$output" || tail -n 1 <<<"$output");" \
      "check the network and apt's sources"
}

update_apt() {
  require_program apt-get apt
  require_program flock util-linux
  # A second update would fail on apt's own lock, and not wait for it.
  [[ -n ${APT_IS_UPDATED:-} ]] || with_apt "update apt's lists" flock /etc/apt apt-get update
  APT_IS_UPDATED=1
}

# apt_install WHAT ARG...
apt_install() {
  update_apt
  with_apt "$1" apt-get --yes --no-install-recommends -o DPkg::Lock::Timeout=600 install "${@:2}"
}

install_packages() {
  local installed missing=() package
  require_program dpkg-query dpkg
  installed=$(dpkg-query --show --showformat='${db:Status-Status}:${Package}\n')
  for package in "$@"; do
    [[ $'\n'$installed$'\n' == *$'\n'"installed:$package"$'\n'* ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  ((EUID == 0)) || die "packages are missing; run: sudo apt-get install ${missing[*]}"
  say "installing ${missing[*]}"
  apt_install "install packages" "${missing[@]}"
}

# once NAME RECIPE CMD...: fills the cache, unless it was last filled from the same recipe.
once() {
  local stamp=$CACHE/$1.done lock
  require_program flock util-linux
  { mkdir -p "$CACHE" 2>/dev/null && [[ -w $CACHE ]]; } ||
    die "cannot write to $CACHE; run this with sudo, or set BERTH_CACHE_DIR"
  exec {lock}>"$CACHE/$1.lock"
  flock "$lock"
  if [[ ! -f $stamp || $(<"$stamp") != "$2" ]]; then
    rm -f "$stamp"
    "${@:3}"
    echo "$2" >"$stamp"
  fi
  exec {lock}>&-
}

# unpack_layer NAME PACKAGE...: with whatever they need that the machine lacks.
unpack_layer() {
  local layer=$CACHE/layers/$1 folder archive
  say "unpacking ${*:2}"
  rm -rf "$layer"
  mkdir -p "$layer/archives/partial"
  for folder in bin sbin lib; do
    mkdir -p "$layer/usr/$folder"
    ln -s "usr/$folder" "$layer/$folder"
  done
  apt_install "download packages" --download-only --reinstall \
    -o "Dir::Cache::archives=$layer/archives" "${@:2}"
  for archive in "$layer"/archives/*.deb; do
    dpkg-deb --fsys-tarfile "$archive" | tar --extract --keep-directory-symlink -C "$layer"
  done
  rm -rf "$layer/archives"
  link_slurm_daemons "$layer"
}

# with_layer NAME CMD...: runs a program of an unpacked layer.
with_layer() {
  mkdir -p "$CACHE/layers/$1/etc"
  # shellcheck disable=SC2016 # the inner shell expands them
  unshare --mount sh -ec \
    'for top in usr etc; do mount -t overlay -o "lowerdir=/$top:$0/$top" overlay "/$top"; done
     exec "$@"' "$CACHE/layers/$1" "${@:2}"
}

# Debian names them slurmd-wlm and so on, with links by way of /etc/alternatives.
link_slurm_daemons() {
  local program
  for program in "$1"/usr/sbin/*-wlm; do
    [[ ! -f $program ]] || ln -sf "${program##*/}" "${program%-wlm}"
  done
}

install_cluster() {
  local slurm
  require_root
  install_packages "${CLUSTER_PACKAGES[@]}"
  grep -qw overlay /proc/filesystems || modprobe overlay 2>/dev/null ||
    die "the kernel has no overlay file system, which the cluster needs"
  mapfile -t slurm < <(slurm_packages "$HOST_SLURM")
  once servers "$HOST_SLURM ${SERVER_LAYER[*]}" unpack_layer servers "${SERVER_LAYER[@]}"
  once slurm "${slurm[*]}" unpack_layer slurm "${slurm[@]}"
  fetch_programs
  once busybox "$(declare -f make_busybox_image busybox_image_config)" make_busybox_image
}
