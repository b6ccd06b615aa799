# shellcheck shell=bash
# A Slurm newer than the machine's comes from a cached root of the Debian that has it. A cluster
# lays that root's /usr over its own, and the scheduler, which must match libslurm, is linked with
# that root's.

declare -A SUITE_OF_SLURM=([22.05]=bookworm [24.11]=trixie [26.05]=forky)

# check_release RELEASE
check_release() {
  [[ -n $1 && -v SUITE_OF_SLURM[$1] ]] || die "--slurm takes 22.05, 24.11 or 26.05, not '$1'"
}

# needs_root RELEASE: whether it is not this machine's own.
needs_root() { [[ $1 != "$HOST_SLURM" ]]; }

root_of() { echo "$CACHE/roots/${SUITE_OF_SLURM[$1]}"; }

debian_mirror() {
  # shellcheck disable=SC2016 # apt expands it
  apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' 'Identifier: Packages' | sed -n 1p
}

# read_other_debian FOLDER deb|deb-src SUITE: sets APT to the words of an apt-get that knows only that.
read_other_debian() {
  APT=(apt-get -o "Dir::Etc::SourceList=$1/sources.list" -o Dir::Etc::SourceParts=/dev/null
    -o "Dir::State::Lists=$1/lists" -o "Dir::Cache=$1/cache" -o Acquire::Languages=none)
  [[ -n $(debian_mirror) ]] || update_apt
  mkdir -p "$1"/{lists,cache}
  echo "$2 [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $(debian_mirror) $3 main" \
    >"$1/sources.list"
  with_apt "read the packages of Debian $3" "${APT[@]}" update
}

# Gives a root all that this machine's apt needs to reach its mirror: proxies, time-outs, checks of
# dates, passwords and authorities. Which indexes there are depends on the release.
copy_apt_settings() {
  local path
  mkdir -p "$1/etc/apt/apt.conf.d"
  apt-config dump Acquire | grep -v '^Acquire::IndexTargets' >"$1/etc/apt/apt.conf.d/90machine"
  for path in /etc/apt/auth.conf{,.d} /usr/local/share/ca-certificates; do
    mkdir -p "$1${path%/*}"
    [[ ! -e $path ]] || cp --recursive --dereference --preserve=mode "$path" "$1$path"
  done
}

# make_root SUITE FOLDER [PACKAGE...]: a minimal Debian, in which packages start no service.
make_root() {
  local suite=$1 folder=$2 mirror packages=("${@:3}" ca-certificates)
  install_packages mmdebstrap debian-archive-keyring
  [[ -n $(debian_mirror) ]] || update_apt
  mirror=$(debian_mirror)
  [[ -n $mirror ]] || die "apt's sources name no Debian mirror, which $suite would come from"
  say "making a root of Debian $suite in $folder"
  rm -rf --one-file-system "$folder" "$folder.settings"
  mkdir -p "$folder"
  copy_apt_settings "$folder.settings"
  # In its own mount and pid namespaces, so that no mount or process outlives the command.
  with_apt "make a root of Debian $suite" nice unshare --mount --pid --fork --mount-proc \
    mmdebstrap --mode=root --variant=apt "--include=${packages[*]}" \
    --keyring=/usr/share/keyrings/debian-archive-keyring.gpg \
    "--setup-hook=sync-in ${folder@Q}.settings /" --dpkgopt=force-unsafe-io \
    --dpkgopt='path-exclude=/usr/share/'{doc,man,locale}'/*' "$suite" "$folder" "$mirror"
  rm -rf "$folder.settings"
  printf '#!/bin/sh\nexit 101\n' | install -m 755 /dev/stdin "$folder/usr/sbin/policy-rc.d"
}

# make_slurm_root RELEASE PACKAGE...: with all that they need. Only its /usr is used, so they are only
# unpacked. Its file `version` has Debian's version of Slurm.
make_slurm_root() {
  local root suite=${SUITE_OF_SLURM[$1]} APT archive
  root=$(root_of "$1")
  say "unpacking Slurm $1 from Debian $suite"
  rm -rf --one-file-system "$root"
  read_other_debian "$root/apt" deb "$suite"
  touch "$root/apt/status"
  with_apt "download Slurm $1" "${APT[@]}" -o "Dir::State::status=$root/apt/status" install --yes \
    --download-only --no-install-recommends "${@:2}"
  for archive in "$root"/apt/cache/archives/*.deb; do dpkg-deb --extract "$archive" "$root"; done
  # shellcheck disable=SC2016 # dpkg-deb expands it
  dpkg-deb --show --showformat '${source:Version}' "$root"/apt/cache/archives/slurmd_*.deb >"$root/version"
  rm -rf "$root/apt"
  [[ $(<"$root/version") == "$1".* ]] || die "Debian $suite now has Slurm $(<"$root/version"), not $1;" \
    "change SUITE_OF_SLURM in tools/roots.sh"
  link_slurm_daemons "$root"
}

# install_slurm RELEASE
install_slurm() {
  local packages
  needs_root "$1" || return 0
  # This machine's programs would not run on an older Debian's C library.
  [[ $1 > $HOST_SLURM ]] || die "Slurm $1 runs on Debian 12 only; use --slurm $HOST_SLURM"
  mapfile -t packages < <(slurm_packages "$1")
  # This machine's openssl program does not work with that root's library.
  packages+=(openssl libslurm-dev)
  once "slurm-$1" "${packages[*]}" make_slurm_root "$1" "${packages[@]}"
}
