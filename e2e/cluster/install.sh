# shellcheck shell=bash
# Installs tools and libraries. Packages that would add a user or a service are only unpacked,
# into layers that a cluster lays over /usr in its own mount namespace.

BUILD_PACKAGES=(g++ cmake ninja-build ccache mold libslurm-dev libcpprest-dev nlohmann-json3-dev
  prometheus-cpp-dev libexpected-dev libcli11-dev libspdlog-dev libfmt-dev libyaml-cpp-dev
  libssl-dev libboost-dev libboost-system-dev zlib1g-dev libcurl4-openssl-dev libcivetweb-dev)
TEST_PACKAGES=(libgtest-dev libgmock-dev libbenchmark-dev librapidcheck-dev)
LINT_PACKAGES=(git jq shellcheck clang-format-14 clang-tidy-16)
CLUSTER_PACKAGES=(iproute2 util-linux mount procps openssl curl ca-certificates jq)
SERVER_LAYER=(etcd-server containerd runc containernetworking-plugins busybox-static nftables
  mariadb-server-core mariadb-client-core)
SLURM_LAYER=(munge slurmctld slurmd slurmdbd slurm-client slurm-wlm-basic-plugins
  slurm-wlm-mysql-plugin)

KUBERNETES_VERSION=1.34.3
KUBERNETES_PROGRAMS=(kube-apiserver kube-controller-manager kube-scheduler kubelet kubectl)

# quietly CMD...: shows the output only if the command fails.
quietly() {
  local output
  output=$("$@" 2>&1) || {
    tail -n 60 <<<"$output" >&2
    die "failed: $*"
  }
}

apt_get() {
  command -v apt-get >/dev/null || die "apt-get is missing; ./dev runs on Debian 12"
  [[ -n ${APT_IS_UPDATED:-} ]] || quietly apt-get update
  APT_IS_UPDATED=1
  DEBIAN_FRONTEND=noninteractive quietly apt-get --yes --no-install-recommends \
    -o DPkg::Lock::Timeout=600 "$@"
}

install_packages() {
  local installed missing=() package
  installed=$(dpkg-query --show --showformat='${db:Status-Status}:${Package}\n' 2>/dev/null) || true
  for package in "$@"; do
    [[ $'\n'$installed$'\n' == *$'\n'"installed:$package"$'\n'* ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  require_root
  say "installing ${missing[*]}"
  apt_get install "${missing[@]}"
}

# once NAME RECIPE CMD...: fills the cache, unless it was last filled from the same recipe.
once() {
  local stamp=$CACHE/$1.done lock
  mkdir -p "$CACHE"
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
  apt_get install --download-only --reinstall -o "Dir::Cache::archives=$layer/archives" "${@:2}"
  for archive in "$layer"/archives/*.deb; do
    dpkg-deb --fsys-tarfile "$archive" | tar --extract --keep-directory-symlink -C "$layer"
  done
  rm -rf "$layer/archives"
  link_slurm_daemons "$layer"
}

# Debian names them slurmd-wlm and so on, with links by way of /etc/alternatives.
link_slurm_daemons() {
  local program
  for program in "$1"/usr/sbin/*-wlm; do
    [[ ! -f $program ]] || ln -sf "${program##*/}" "${program%-wlm}"
  done
}

download_kubernetes_release() {
  local program url
  url=${KUBERNETES_RELEASE_URL:-https://dl.k8s.io/release}/v$KUBERNETES_VERSION
  url+=/bin/linux/$(dpkg --print-architecture)
  mkdir -p "$1"
  for program in "${KUBERNETES_PROGRAMS[@]}"; do
    quietly curl --fail --location --output "$1/$program" "$url/$program"
    echo "$(curl --fail --silent --location "$url/$program.sha256")  $1/$program" |
      sha256sum --check --quiet || die "$url/$program does not match its checksum"
    chmod +x "$1/$program"
  done
}

# Links the programs into $CACHE/bin: from the PATH, else conda-forge, else the official release.
install_kubernetes() {
  local prefix=$CACHE/kubernetes search=$PATH program path conda
  if ! hash "${KUBERNETES_PROGRAMS[@]}" 2>/dev/null; then
    say "fetching Kubernetes $KUBERNETES_VERSION"
    rm -rf "$prefix"
    search=$prefix/bin:$PATH
    if conda=$(command -v micromamba || command -v mamba || command -v conda); then
      quietly "$conda" create --yes --prefix "$prefix" --override-channels --channel conda-forge \
        kubernetes-{server,node,client}="$KUBERNETES_VERSION" kubernetes-helm
    else
      download_kubernetes_release "$prefix/bin"
    fi
  fi
  mkdir -p "$CACHE/bin"
  for program in "${KUBERNETES_PROGRAMS[@]}" helm; do
    ! path=$(PATH=$search command -v "$program") || ln -sf "$path" "$CACHE/bin/$program"
  done
}

# Makes the image busybox:stable, as a docker-archive, from Debian's static busybox.
make_busybox_image() {
  local work=$CACHE/busybox applet digest
  rm -rf "$work"
  mkdir -p "$work"/root/{bin,etc,tmp}
  chmod 1777 "$work/root/tmp"
  cp "$CACHE/layers/servers/bin/busybox" "$work/root/bin/"
  for applet in $("$work/root/bin/busybox" --list); do
    [[ $applet == busybox ]] || ln "$work/root/bin/busybox" "$work/root/bin/$applet"
  done
  echo root:x:0:0:root:/:/bin/sh >"$work/root/etc/passwd"
  tar --create --file "$work/layer.tar" -C "$work/root" .
  digest=$(sha256sum <"$work/layer.tar")
  busybox_image_config '["sh"]' "${digest%% *}" >"$work/busybox.json"
  busybox_image_config '["sleep", "2147483647"]' "${digest%% *}" >"$work/pause.json"
  jq --null-input '[["busybox.json", "busybox:stable"], ["pause.json", "localhost/pause:local"]]
    | map({Config: .[0], RepoTags: [.[1]], Layers: ["layer.tar"]})' >"$work/manifest.json"
  tar --create --file "$CACHE/busybox.tar" -C "$work" {manifest,busybox,pause}.json layer.tar
  rm -rf "$work"
}

# busybox_image_config COMMAND_JSON LAYER_DIGEST
busybox_image_config() {
  jq --null-input --argjson command "$1" --arg layer "sha256:$2" \
    --arg architecture "$(dpkg --print-architecture)" \
    '{$architecture, os: "linux", config: {Env: ["PATH=/bin"], Cmd: $command},
      rootfs: {type: "layers", diff_ids: [$layer]}}'
}

install_cluster() {
  require_root
  install_packages "${CLUSTER_PACKAGES[@]}"
  grep -qw overlay /proc/filesystems || modprobe overlay ||
    die "the kernel has no overlay file system, which the cluster needs"
  once servers "${SERVER_LAYER[*]}" unpack_layer servers "${SERVER_LAYER[@]}"
  once slurm "${SLURM_LAYER[*]}" unpack_layer slurm "${SLURM_LAYER[@]}"
  once kubernetes "$KUBERNETES_VERSION" install_kubernetes
  once busybox "$(declare -f make_busybox_image busybox_image_config)" make_busybox_image
}
