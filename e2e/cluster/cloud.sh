# shellcheck shell=bash
# With --cloud-node, partition `cloud` has the node n5, which is off until a job needs it. Each
# boot gives it a new host name, vm-1, vm-2..., which is also the name of its Kubernetes Node.

cloud_slurm_lines() {
  cat <<END
ResumeProgram=$STATE/slurm/resume
SuspendProgram=$STATE/slurm/suspend
ResumeTimeout=$PATIENCE
SuspendTimeout=5
SlurmctldParameters=power_save_interval=1,power_save_min_interval=1
PrivateData=cloud
NodeName=n5 CPUs=$NODE_CPUS RealMemory=8192 State=CLOUD
PartitionName=cloud Nodes=n5 SuspendTime=3600
END
}

# Slurm gives these programs almost no environment.
setup_cloud() {
  local action
  for action in resume suspend; do
    {
      echo "#!/bin/bash"
      printf 'export %s=%q\n' PATH "$PATH" BERTH_CLUSTER "$BERTH_CLUSTER" BERTH_CACHE_DIR "$CACHE"
      printf 'exec %q cloud %q &>>%q\n' "$ROOT/dev" "$action" "$STATE/log/cloud.log"
    } >"$STATE/slurm/$action"
    chmod +x "$STATE/slurm/$action"
  done
}

resume_cloud_node() {
  local name
  [[ ! -e $STATE/shared/cloud-is-broken ]] || die "n5 does not boot, as a test asked"
  await "a test to let n5 boot" test ! -e "$STATE/shared/cloud-is-slow"
  echo >>"$STATE/run/cloud-boots"
  name=vm-$(wc --lines <"$STATE/run/cloud-boots")
  inside scontrol update NodeName=n5 "NodeHostname=$name" "NodeAddr=$(node_address n5)"
  boot_node n5 "$name"
}

suspend_cloud_node() {
  running n5 || return 0
  halt n5 KILL
  quietly api "/api/v1/nodes/$(host_name n5)" --request DELETE
}
