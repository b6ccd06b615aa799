# shellcheck shell=bash
# The control host: the namespaces of every daemon that is not on a node, and of `./dev exec`.

# The first address of the Service range. With it, pods reach the API server without kube-proxy.
API_SERVICE_ADDRESS=10.96.0.1

# The files that the cluster sees in place of the machine's own.
write_etc() {
  local id
  mkdir -p "$STATE/etc"
  grep -Ev '^[^:]*:[^:]*:200[12]:' /etc/passwd >"$STATE/etc/passwd"
  grep -Ev '^[^:]*:[^:]*:200[12]:' /etc/group >"$STATE/etc/group"
  for id in 2001 2002; do
    echo "user$id:x:$id:$id::/tmp:/bin/bash" >>"$STATE/etc/passwd"
    echo "user$id:x:$id:" >>"$STATE/etc/group"
  done
  echo "lab:x:3000:user2001" >>"$STATE/etc/group"
  printf '%s: files\n' passwd group hosts >"$STATE/etc/nsswitch.conf"
  {
    echo "127.0.0.1 localhost"
    echo "$CONTROL_ADDRESS control"
    for id in {1..9}; do echo "$(node_address "n$id") n$id"; done
  } >"$STATE/etc/hosts"
  ln -s "$STATE/slurm" "$STATE/etc/slurm"
}

boot_control() {
  write_etc
  make_cluster_cgroups
  spawn control control -- unshare --net --mount --uts --propagation slave \
    "$PARTS/bin/control-init" "$STATE" "$(usr_layers)" "$CONTROL_ADDRESS" "$API_SERVICE_ADDRESS"
  await_daemon control test -e "$STATE/run/control.ready"
}

# Leaves no process, mount, cgroup or namespace: mounts and namespaces end with their last process.
tear_down() {
  local PID namespace
  [[ -d $STATE ]] || return 0
  if find_pid control && [[ -e $STATE/run/control.ready ]]; then
    # Commands of `./dev exec` are in the cluster's network, but in their caller's cgroup.
    for namespace in /proc/[0-9]*/ns/net; do
      if [[ $namespace -ef /proc/$PID/ns/net && $namespace != /proc/$PID/* ]]; then
        kill -KILL "${namespace//[^0-9]/}" 2>/dev/null || true
      fi
    done
  fi
  [[ ! -f $STATE/cgroups ]] || await "the cluster's processes to end" remove_cgroup ""
  await "$STATE to be removed" rm -rf "$STATE"
}
