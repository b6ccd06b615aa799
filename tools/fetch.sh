# shellcheck shell=bash
# Kubernetes, Helm and Ruff, which Debian lacks. They are linked into $CACHE/bin: from the PATH, else
# from conda-forge, else from their official releases.

KUBERNETES_VERSION=1.34.3
KUBERNETES_PROGRAMS=(kube-apiserver kube-controller-manager kube-scheduler kubelet kubectl)
HELM_VERSION=4.2.0
RUFF_VERSION=0.16.9

# download URL FILE SETTING: SETTING is the variable that names another server.
download() {
  local problem
  problem=$(curl --fail --silent --show-error --location --connect-timeout 20 \
    --speed-limit 1000 --speed-time 60 --output "$2" --url "$1" 2>&1) ||
    die "cannot download $1 (${problem%%$'\n'*}); check the network, or set $3 to a mirror"
}

# download_checked URL FILE SETTING: FILE appears only once it is whole.
download_checked() {
  local expected actual
  require_program curl curl
  mkdir -p "${2%/*}"
  download "$1.sha256" "$2.sha256" "$3"
  read -r expected _ <"$2.sha256" || true # It may lack its newline.
  download "$1" "$2.part" "$3"
  actual=$(sha256sum <"$2.part")
  [[ ${actual%% *} == "$expected" ]] ||
    die "$1 does not match its checksum; try again, or set $3 to another mirror"
  mv "$2.part" "$2"
}

# download_kubernetes FOLDER
download_kubernetes() {
  local program url=${KUBERNETES_RELEASE_URL:-https://dl.k8s.io/release}
  url=${url%/}/v$KUBERNETES_VERSION/bin/linux/$(dpkg --print-architecture)
  for program in "${KUBERNETES_PROGRAMS[@]}"; do
    [[ -f $1/$program ]] || download_checked "$url/$program" "$1/$program" KUBERNETES_RELEASE_URL
    chmod 755 "$1/$program"
  done
}

# download_helm FOLDER
download_helm() {
  local platform url=${HELM_RELEASE_URL:-https://get.helm.sh}
  platform=linux-$(dpkg --print-architecture)
  download_checked "${url%/}/helm-v$HELM_VERSION-$platform.tar.gz" "$1/helm.tar.gz" HELM_RELEASE_URL
  quietly tar --extract --no-same-owner --file "$1/helm.tar.gz" -C "$1" --strip-components 1 \
    "$platform/helm"
  rm "$1/helm.tar.gz"
}

# download_ruff FOLDER
download_ruff() {
  local name url=${RUFF_RELEASE_URL:-https://github.com/astral-sh/ruff/releases/download}
  name=ruff-$(uname --machine)-unknown-linux-gnu
  download_checked "${url%/}/$RUFF_VERSION/$name.tar.gz" "$1/ruff.tar.gz" RUFF_RELEASE_URL
  quietly tar --extract --no-same-owner --file "$1/ruff.tar.gz" -C "$1" --strip-components 1
  rm "$1/ruff.tar.gz"
}

# fetch_product NAME VERSION 'CONDA_PACKAGE...' PROGRAM...
fetch_product() {
  local name=$1 prefix=$CACHE/$1-$2 search=$PATH packages conda program problem
  read -r -a packages <<<"$3"
  if ! hash "${@:4}" 2>/dev/null; then
    say "fetching $name $2"
    search=$prefix/bin
    if conda=$(command -v micromamba || command -v mamba || command -v conda); then
      rm -rf "$prefix"
      problem=$("$conda" create --yes --prefix "$prefix" --override-channels \
        --channel conda-forge "${packages[@]/%/=$2}" 2>&1) ||
        die "$conda cannot fetch $name (${problem##*$'\n'}); check the network, or take" \
          "it off the PATH to use the official release"
    else
      "download_$name" "$prefix/bin"
    fi
  fi
  mkdir -p "$CACHE/bin"
  for program in "${@:4}"; do
    program=$(PATH=$search command -v "$program")
    [[ $program -ef $CACHE/bin/${program##*/} ]] || ln -sf "$program" "$CACHE/bin/"
  done
}

fetch_ruff() { once ruff "$RUFF_VERSION" fetch_product ruff "$RUFF_VERSION" ruff ruff; }

fetch_programs() {
  once kubernetes "$KUBERNETES_VERSION" fetch_product kubernetes "$KUBERNETES_VERSION" \
    "kubernetes-server kubernetes-node kubernetes-client" "${KUBERNETES_PROGRAMS[@]}"
  once helm "$HELM_VERSION" fetch_product helm "$HELM_VERSION" kubernetes-helm helm
}
