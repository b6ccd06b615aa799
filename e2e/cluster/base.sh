# shellcheck shell=bash
# Where the cluster is, and how to enter it. Nothing here starts a process when sourced.

export BERTH_CLUSTER=${BERTH_CLUSTER:-default}
[[ $BERTH_CLUSTER =~ ^[a-zA-Z0-9][a-zA-Z0-9_-]{0,31}$ ]] ||
  die "BERTH_CLUSTER is '$BERTH_CLUSTER'; use up to 32 letters, digits, '-' or '_'"

STATE=$CACHE/clusters/$BERTH_CLUSTER

NETWORK=10.77.0
CONTROL_ADDRESS=$NETWORK.1

# Sets PID to the process of a running component. The start time guards against a reused pid.
find_pid() {
  local started stat
  [[ -s $STATE/run/$1.pid ]] && read -r PID started <"$STATE/run/$1.pid" || return 1
  { read -r stat <"/proc/$PID/stat"; } 2>/dev/null || return 1
  # shellcheck disable=SC2086 # the fields after the program's name
  set -- ${stat##*) }
  [[ ${20} == "$started" && $1 != Z ]]
}

running() {
  local PID
  find_pid "$1"
}

# Loads what `up` chose.
require_cluster() {
  require_root
  running control || die "cluster '$BERTH_CLUSTER' is not up; start it with ./dev up"
  # shellcheck source=/dev/null
  source "$STATE/settings"
}

# Sets ENTER to the words that run a command on a host: `control` or a node.
enter_words() {
  local PID
  find_pid "$1" || die "$1 is not running; start it with ./dev start $1"
  ENTER=(nsenter --target "$PID" --net --mount --uts)
  [[ $1 == control ]] || ENTER+=(--ipc --cgroup)
  # Collecting garbage less often saves a third of the CPU time of the Go programs.
  ENTER+=(env --chdir="$PWD" --unset=http_proxy --unset=https_proxy --unset=HTTP_PROXY
    --unset=HTTPS_PROXY "PATH=$STATE/bin:$CACHE/bin:$BUILD/bin:$PATH" GOGC=400
    "BERTH_STATE=$STATE" "KUBECONFIG=$STATE/admin.kubeconfig" "KUBECACHEDIR=$STATE/kubectl-cache"
    "SLURM_CONF=$STATE/slurm/slurm.conf")
}

# inside CMD...: runs a command on the control host.
inside() {
  local ENTER
  enter_words control
  "${ENTER[@]}" "$@"
}

# on_node NODE CMD...
on_node() {
  local ENTER PID
  enter_words "$1"
  find_pid "$1"
  nsenter --target "$PID" --pid "${ENTER[@]}" "${@:2}"
}
