# shellcheck shell=bash
# try-host 12|13 [--cgroup-v2 | --test]
#   Runs the demo on a fresh, minimal Debian of that release, in a root. With --cgroup-v2 it only
#   builds there, and then boots the root, with Debian's kernel and systemd, under QEMU's emulation.
#   With --test it runs ./dev test there, and keeps the root if that fails.
case ${1:-} in
  12) suite=bookworm ;;
  13) suite=trixie ;;
  *) die "try-host takes 12 or 13, not '${1:-}'" ;;
esac
[[ ${2:---test} =~ ^--(cgroup-v2|test)$ ]] || die "try-host has no option '$2'; see ./dev help"
require_root
install_packages git
umask 022
host=$CACHE/hosts/$suite

if (($# == 1)); then
  make_host "$suite" "$host" mount
  on_host "$host" ./dev demo
elif [[ $2 == --test ]]; then
  make_host "$suite" "$host" mount git
  on_host "$host" bash -c 'git init --quiet && ./dev test'
else
  [[ $(uname --machine) == x86_64 ]] || die "--cgroup-v2 needs an x86-64 machine"
  make_host "$suite" "$host" "${MACHINE_PACKAGES[@]}"
  on_host "$host" bash -c 'trap "./dev down" EXIT; ./dev up'
  boot_host "$host"
fi
rm -rf --one-file-system "$host"
