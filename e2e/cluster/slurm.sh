# shellcheck shell=bash
# Slurm: authentication, the accounting database, the controller and each node's slurmd.

is_classic_slurm() { [[ $SLURM_RELEASE == 22.05 ]]; }

# The folders that the cluster lays over /usr, topmost first.
usr_layers() {
  local slurm=$CACHE/layers/slurm
  ! needs_root "$SLURM_RELEASE" || slurm=$(root_of "$SLURM_RELEASE")
  echo "$slurm/usr:$CACHE/layers/servers/usr"
}

slurm_authentication() {
  if ((MUNGE)); then
    echo AuthType=auth/munge
  else
    printf '%s\n' AuthType=auth/slurm AuthInfo=use_client_ids
  fi
}

default_slurm_conf() {
  local machine="CPUs=$NODE_CPUS RealMemory=8192" task_plugin=task/none
  if ((REAL_CPUS)); then
    task_plugin=task/affinity
    machine+=" $(LC_ALL=C lscpu | awk -F ': +' '/^ *Socket/ {printf "Sockets=%d ", $2}
      /^ *Core.s. per socket/ {printf "CoresPerSocket=%d ", $2} /^ *Thread/ {printf "ThreadsPerCore=%d ", $2}')"
  fi
  slurm_authentication
  ((MUNGE)) || echo CredType=cred/slurm
  ((PLAIN)) || echo TopologyPlugin=topology/block
  ((GUARD == 0)) || echo "Epilog=$STATE/slurm/berth-epilog"
  cat <<END
ClusterName=local
SlurmctldHost=control
SlurmUser=root
StateSaveLocation=$STATE/slurm/state
SlurmctldPidFile=/run/slurmctld.pid
SlurmdPidFile=/run/slurmd.pid
SlurmdSpoolDir=/var/lib/slurmd
SlurmdParameters=config_overrides
ProctrackType=proctrack/linuxproc
TaskPlugin=$task_plugin
MpiDefault=none
MailProg=/bin/true
ReturnToService=2
KillWait=30
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
DefMemPerCPU=256
SchedulerParameters=batch_sched_delay=0,sched_interval=5,bf_interval=5
PreemptType=preempt/partition_prio
PreemptMode=CANCEL
GresTypes=gpu
Licenses=solver:2
AccountingStorageType=accounting_storage/slurmdbd
AccountingStorageHost=control
AccountingStorageEnforce=associations,limits,qos
AccountingStorageTRES=gres/gpu,gres/gpu:a100,gres/gpu:h100,license/solver
AccountingStoreFlags=job_comment
TrackWCKey=yes
END
  ((${#NODES[@]} == 0)) || cat <<END
NodeName=n[1-2] $machine Gres=gpu:a100:$NODE_GPUS Features=east
NodeName=n[3-4] $machine Gres=gpu:h100:$NODE_GPUS Features=west
PartitionName=all Nodes=n[1-4] Default=YES
PartitionName=hpc-prod Nodes=n[3-4]
PartitionName=sandboxes Nodes=n[1-2]
PartitionName=high Nodes=n[1-4] PriorityTier=10 PreemptMode=OFF
END
}

# override_conf ADDITIVE LINE...: puts the lines after the configuration on standard input. Each
# replaces what that has for its key, unless the key matches ADDITIVE. `KEY=` only removes.
override_conf() {
  local additive=$1 line earlier key
  shift
  while read -r earlier; do
    key=${earlier%%=*}
    for line in "$@"; do
      [[ $key =~ $additive || ${line,,} != "${key,,}="* ]] || continue 2
    done
    echo "$earlier"
  done
  for line in "$@"; do [[ $line == *= ]] || echo "$line"; done
}

# address_guards FOLDER: each may call either instance of Berth, and the chart's Service.
address_guards() {
  local urls="$CONTROL_ADDRESS:$HOLD_PORT $CONTROL_ADDRESS:$((HOLD_PORT + 30))"
  find "$1" -type f -name '*berth-epilog' -exec \
    sed --in-place "s|^hold_urls=.*|hold_urls='$urls $HOLD_SERVICE_ADDRESS:$HOLD_PORT'|" {} +
}

# A site is a folder of e2e/sites. The lines of its slurm.conf replace the defaults, nodes and
# partitions too. @CONF@ is the folder to which its other files are copied, and @GPUS@ a node's GPUs.
# setup_slurm LINE...
setup_slurm() {
  local folder=$STATE/slurm gpu site_lines=()
  mkdir -p "$folder"/{state,dev} "$STATE/munge"
  if [[ -n $SITE ]]; then
    cp --recursive --dereference "$ROOT/e2e/sites"/{site-script,"$SITE"/*} "$folder"
    mapfile -t site_lines < <(sed -E "/^(#|$)/d; s|@CONF@|$folder|g; s|@GPUS@|$NODE_GPUS|" \
      "$folder/slurm.conf")
  fi
  default_slurm_conf | if ((EXTERNAL)); then without_external_nodes; else cat; fi |
    override_conf '^$' "${site_lines[@]}" | override_conf 'Name$' "$@" >"$folder/slurm.conf"
  ((GUARD == 0)) || install -m 755 "$ROOT/scheduler/node/berth-epilog" "$folder/"
  address_guards "$folder"
  for ((gpu = 0; gpu < NODE_GPUS; gpu++)); do mknod "$folder/dev/gpu$gpu" c 1 3; done
  printf "NodeName=%s Name=gpu Type=%s File=$folder/dev/gpu[0-$((NODE_GPUS - 1))]\n" \
    'n[1-2]' a100 'n[3-4]' h100 >"$folder/gres.conf"
  if is_classic_slurm; then
    echo CgroupPlugin=cgroup/v1 >"$folder/cgroup.conf"
  else
    echo CgroupPlugin=disabled >"$folder/cgroup.conf"
  fi
  ((PLAIN)) || printf '%s\n' 'BlockName=b1 Nodes=n[1-2]' 'BlockName=b2 Nodes=n[3-4]' BlockSizes=2 \
    >"$folder/topology.conf"
  ((EXTERNAL == 0)) || sed -i '/^NodeName=n.3-4/d' "$folder/gres.conf"
  ((EXTERNAL == 0 || PLAIN)) || sed -i 's/ Nodes=n.3-4.//' "$folder/topology.conf"
  (
    umask 077
    head --bytes 1024 /dev/urandom >"$folder/slurm.key"
    slurm_authentication >"$folder/slurmdbd.conf"
    printf '%s\n' DbdHost=control SlurmUser=root PidFile=/run/slurmdbd.pid TrackWCKey=yes \
      StorageType=accounting_storage/mysql StorageHost=127.0.0.1 StorageUser=root \
      >>"$folder/slurmdbd.conf"
  )
}

start_munge() {
  rm -f "$STATE"/munge/munge.socket.2*
  daemon munge munged --foreground --force --key-file "$STATE/slurm/slurm.key" \
    --pid-file /run/munged.pid --seed-file /run/munged.seed "$@"
  await_daemon munge inside munge --no-input
}

start_sackd() {
  inside mkdir -p /run/slurm
  inside rm -f /run/slurm/sack.socket
  daemon sackd sackd -D -f "$STATE/slurm/slurm.conf" "$@"
  await_daemon sackd inside test -S /run/slurm/sack.socket
}

# It asks for no password: only the control host's loopback reaches it. Its data is in memory.
start_mariadb() {
  # A starting server deletes every temporary table that it finds, so /tmp cannot be shared.
  local options=(--no-defaults --datadir=/run/mariadb --tmpdir=/run --innodb-log-file-size=16M)
  inside test -d /run/mariadb ||
    quietly inside mariadb-install-db "${options[@]}" --force --skip-test-db
  # Debian 13's server offers TLS by itself, and its client library then fails slurmdbd's queries.
  daemon mariadb mariadbd "${options[@]}" --user=root --skip-grant-tables --skip-ssl \
    --bind-address=127.0.0.1 --socket=/run/mariadb.socket --innodb-use-native-aio=0 "$@"
  await_daemon mariadb listening 3306
}

# controller_daemon NAME CMD...: after `./dev upgrade-slurm` it is of a newer release than the nodes.
controller_daemon() {
  local wrapper=()
  # shellcheck disable=SC2016 # the inner shell expands them
  [[ -z ${CONTROLLER_RELEASE:-} ]] || wrapper=(unshare --mount sh -c
    'mount -t overlay -o "lowerdir=$0/usr:/usr" overlay /usr && exec "$@"'
    "$(root_of "$CONTROLLER_RELEASE")")
  daemon "$1" "${wrapper[@]}" "${@:2}"
}

start_slurmdbd() {
  inside mkdir -p /run/slurmdbd
  controller_daemon slurmdbd slurmdbd -D "$@"
  await_daemon slurmdbd listening 6819
}

start_slurmctld() {
  local wrapper=()
  inside mkdir -p /run/slurmctld
  # A site's passwd is all that its controller knows of users.
  # shellcheck disable=SC2016 # the inner shell expands them
  [[ ! -f $STATE/slurm/passwd ]] || wrapper=(unshare --mount sh -c
    'mount --bind "$0" /etc/passwd && exec "$@"' "$STATE/slurm/passwd")
  controller_daemon slurmctld "${wrapper[@]}" slurmctld -D "$@"
  await_daemon slurmctld listening 6817
  await_daemon slurmctld inside sinfo
}

slurm_node_responds() {
  local state
  state=$(inside sinfo --noheader --nodes "$1" --format %t)
  [[ -n $state && $state != *unk* && $state != *'*'* ]]
}

run_slurmd() {
  on_node "$1" mkdir -p /var/lib/slurmd /run/slurm
  node_daemon "$1" "slurmd-$1" slurmd -D -N "$1" "${@:2}"
  await_daemon "slurmd-$1" slurm_node_responds "$1"
}

# Nobody belongs to `restricted`, so that tests have an account that Slurm refuses.
add_accounts() {
  quietly inside sacctmgr --immediate <<END
add cluster local
add qos urgent Priority=100
modify cluster local set QOS=normal,urgent DefaultQOS=normal
add account research,prod,restricted
add user user2001 Account=research,prod DefaultAccount=research
add user user2002 Account=research,prod DefaultAccount=prod
add user root Account=research,prod
$([[ ! -f $STATE/slurm/accounts ]] || grep -v '^#' "$STATE/slurm/accounts" && echo exit)
END
}

boot_slurm_control() {
  if ((MUNGE)); then launch munge; else launch sackd; fi
  launch mariadb
  launch slurmdbd
  add_accounts
  launch slurmctld
}
