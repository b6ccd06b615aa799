# shellcheck shell=bash
# Runs ./dev on other hosts than this one: a fresh, minimal Debian in a root, or that root in a
# virtual machine with Debian's kernel, systemd and cgroup v2.

MACHINE_PACKAGES=(linux-image-amd64 systemd systemd-sysv)
MACHINE_TIME_LIMIT=60m

# make_host SUITE FOLDER [PACKAGE...]: with the working tree in /berth and Kubernetes on the PATH.
make_host() {
  make_root "$@"
  mkdir "$2/berth"
  source_files | sed "s|^$ROOT/||" | tar --create -C "$ROOT" --files-from - |
    tar --extract -C "$2/berth"
  fetch_programs
  fetch_ruff
  (cd "$CACHE/bin" && cp --dereference "${KUBERNETES_PROGRAMS[@]}" helm ruff "$2/usr/local/bin")
}

# on_host FOLDER CMD...: on this machine's kernel and network, with its compiler cache.
on_host() {
  unshare --mount "$TOOLS/bin/in-root" "$1" "$(compiler_cache)" \
    env --ignore-environment --chdir /berth HOME=/root PATH=/usr/local/bin:/usr/bin \
    CCACHE_DIR=/ccache "BERTH_CLUSTER=$BERTH_CLUSTER-host" "${@:2}"
}

write_demo_service() {
  cat >"$1/etc/systemd/system/berth-demo.service" <<'END'
[Unit]
SuccessAction=poweroff-force
FailureAction=poweroff-force
[Service]
Type=oneshot
WorkingDirectory=/berth
Environment=HOME=/root BERTH_IS_BUILT=1 BERTH_PATIENCE=900
StandardOutput=file:/dev/ttyS0
ExecStartPre=uname --kernel-release
ExecStartPre=findmnt --noheadings --types cgroup2 /sys/fs/cgroup
ExecStart=/berth/dev demo
ExecStopPost=echo berth-demo: ${SERVICE_RESULT}
END
}

# boot_host FOLDER: emulated, and with no network card, so the root must hold all that it needs.
boot_host() {
  local disk=$1.ext4 log=$1.log
  install_packages e2fsprogs
  once qemu qemu unpack_layer qemu qemu-system-x86
  write_demo_service "$1"
  rm -f "$disk"
  quietly mkfs.ext4 -d "$1" "$disk" 16G
  say "booting a virtual machine (some minutes)"
  with_layer qemu timeout --foreground "$MACHINE_TIME_LIMIT" qemu-system-x86_64 \
    -accel tcg,thread=multi -smp "$(nproc)" -m 6G -nic none -display none -monitor none \
    -serial stdio -no-reboot -drive "file=$disk,format=raw,if=virtio,cache=unsafe" \
    -kernel "$1"/boot/vmlinuz-* -initrd "$1"/boot/initrd.img-* \
    -append "root=/dev/vda rw console=ttyS0 quiet mitigations=off panic=-1 \
      systemd.show_status=0 systemd.unit=berth-demo.service" </dev/null | tee "$log"
  rm "$disk"
  grep --quiet '^berth-demo: success' "$log" || die "the demo failed in the virtual machine"
}
