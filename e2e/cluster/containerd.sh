# shellcheck shell=bash
# Debian 12's containerd has neither CDI, by which a driver puts devices into a container, nor NRI.
# A cluster that needs either gets Debian 13's.

unpack_newer_containerd() {
  local folder=$CACHE/layers/containerd apt
  apt=(apt-get -o "Dir::Etc::SourceList=$folder/sources.list" -o Dir::Etc::SourceParts=/dev/null
    -o "Dir::State::Lists=$folder/lists" -o "Dir::Cache=$folder/cache" -o Acquire::Languages=none)
  [[ -n $(debian_mirror) ]] || update_apt
  rm -rf "$folder"
  mkdir -p "$folder"/{lists,cache}
  echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $(debian_mirror) trixie main" \
    >"$folder/sources.list"
  with_apt "read the packages of Debian 13" "${apt[@]}" update
  with_apt "download containerd" env --chdir="$folder" "${apt[@]}" download containerd/trixie
  dpkg-deb --extract "$folder"/containerd_*.deb "$folder"
  rm -rf "$folder"/{lists,cache,*.deb}
}

install_newer_containerd() {
  install_packages debian-archive-keyring
  once containerd trixie unpack_newer_containerd
}

use_newer_containerd() {
  ln -s "$CACHE"/layers/containerd/usr/bin/{containerd,containerd-shim-runc-v2,ctr} "$STATE/bin/"
}
