# shellcheck shell=bash
# Debian 12's containerd has neither CDI, by which a driver puts devices into a container, nor NRI.
# A cluster that needs either gets Debian 13's.

unpack_newer_containerd() {
  local folder=$CACHE/layers/containerd APT
  rm -rf "$folder"
  read_other_debian "$folder" deb trixie
  with_apt "download containerd" env --chdir="$folder" "${APT[@]}" download containerd/trixie
  dpkg-deb --extract "$folder"/containerd_*.deb "$folder"
  rm -rf "$folder"/{lists,cache,*.deb}
}

install_newer_containerd() { once containerd trixie unpack_newer_containerd; }

use_newer_containerd() {
  ln -s "$CACHE"/layers/containerd/usr/bin/{containerd,containerd-shim-runc-v2,ctr} "$STATE/bin/"
}
