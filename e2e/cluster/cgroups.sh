# shellcheck shell=bash
# Every process of a cluster lives below one cgroup per hierarchy, listed in $STATE/cgroups.

cgroups_are_v2() { [[ -f /sys/fs/cgroup/cgroup.controllers ]]; }

# make_cgroup_folder PATH [delegate-later]
make_cgroup_folder() {
  local parent=${1%/*} controller file
  if cgroups_are_v2 && [[ -z ${2:-} ]]; then
    for controller in cpu cpuset memory pids; do
      echo "+$controller" >"$parent/cgroup.subtree_control" ||
        die "cannot delegate the $controller controller below $parent; use a machine, not a container"
    done
  fi
  [[ ! -d $1 ]] || return 0
  mkdir "$1"
  if ! cgroups_are_v2 && [[ -f $1/cpuset.cpus ]]; then
    for file in cpuset.cpus cpuset.mems; do echo "$(<"$parent/$file")" >"$1/$file"; done
  fi
}

# make_cgroup NAME [delegate-later]: the parent must exist.
make_cgroup() {
  local hierarchy
  while read -r hierarchy; do make_cgroup_folder "$hierarchy/$1" "${2:-}"; done <"$STATE/cgroups"
}

# On v1 the cluster stays below its caller. On v2 a cgroup that holds processes cannot delegate.
make_cluster_cgroups() {
  local controllers path hierarchy
  if cgroups_are_v2; then
    echo "/sys/fs/cgroup/berth-$BERTH_CLUSTER"
  else
    while IFS=: read -r _ controllers path; do
      hierarchy=/sys/fs/cgroup/${controllers#name=}
      [[ -z $controllers || ! -d $hierarchy ]] || echo "$hierarchy${path%/}/berth-$BERTH_CLUSTER"
    done </proc/self/cgroup
  fi >"$STATE/cgroups"
  while read -r hierarchy; do
    make_cgroup_folder "$hierarchy"
    # Some twenty daemons would otherwise weigh as much as one compiler.
    [[ ! -f $hierarchy/cpu.shares ]] || echo 4096 >"$hierarchy/cpu.shares"
  done <"$STATE/cgroups"
  make_cgroup control
}

# remove_cgroup NAME: kills what runs there. Fails while a process is still on its way out.
remove_cgroup() {
  local hierarchy processes failed=0
  while read -r hierarchy; do
    [[ -d $hierarchy/$1 ]] || continue
    mapfile -t processes < <(find "$hierarchy/$1" -name cgroup.procs -exec cat {} + | grep -vx 0)
    ((${#processes[@]} == 0)) || kill -KILL "${processes[@]}" || true
    find "$hierarchy/$1" -depth -type d -delete || failed=1
  done <"$STATE/cgroups"
  return "$failed"
}
