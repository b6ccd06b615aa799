# shellcheck shell=bash
# Starting, awaiting and stopping components. A component NAME is a function start_NAME that
# returns when it is ready. A part with several (n1, n2...) names them in a function family_*.

PATIENCE=${BERTH_PATIENCE:-180} # seconds; generous, because several clusters may share two cores

# spawn NAME CGROUP [WRAPPER...] -- CMD...: runs CMD detached, with a log and a pid file.
spawn() {
  local name=$1 cgroup=$2 wrapper=()
  shift 2
  while [[ $1 != -- ]]; do
    wrapper+=("$1")
    shift
  done
  rm -f "$STATE/run/$name".{pid,exit}
  setsid --fork "${wrapper[@]}" "$PARTS/bin/supervise" "$STATE" "$name" "$cgroup" "${@:2}" \
    </dev/null >>"$STATE/log/$name.log" 2>&1
  await "$name to start" test -s "$STATE/run/$name.pid"
}

# daemon NAME CMD...: starts a daemon on the control host.
daemon() {
  local ENTER
  PWD=/ enter_words control
  spawn "$1" control -- "${ENTER[@]}" "${@:2}"
}

# node_daemon NODE NAME CMD...
node_daemon() {
  local ENTER PID
  PWD=/ enter_words "$1"
  find_pid "$1"
  spawn "$2" "$1/system" nsenter --target "$PID" --pid --no-fork -- "${ENTER[@]}" "${@:3}"
}

# await WHAT CMD...: repeats CMD, less and less often, until it succeeds.
await() {
  local what=$1 deadline=$((SECONDS + PATIENCE)) pause=10 output
  shift
  until output=$("$@" 2>&1); do
    if [[ -n ${AWAITED:-} ]] && ! running "$AWAITED" || ((SECONDS > deadline)); then
      [[ -z ${AWAITED:-} ]] || tail -n 20 "$STATE/log/$AWAITED.log" >&2
      die "gave up waiting for $what${output:+: $output}"
    fi
    printf -v pause %03d "$pause"
    sleep "0.$pause"
    pause=$((10#$pause < 250 ? 10#$pause * 2 : 10#$pause))
  done
}

# await_daemon NAME CMD...: like await, but fails at once, showing its log, if the daemon exits.
await_daemon() { AWAITED=$1 await "$1 to be ready" "${@:2}"; }

http_ok() { inside curl --fail --silent --show-error --max-time 10 --output /dev/null "$@"; }

# listening PORT: whether a daemon of the control host accepts connections.
listening() { [[ -n $(inside ss --no-header --listening --tcp --numeric "sport = $1") ]]; }

stopped() { ! running "$1"; }

# Waits for the given background jobs, and fails if one did.
wait_all() {
  local job failed=0
  for job in "$@"; do wait "$job" || failed=1; done
  return "$failed"
}

# Sets STARTER to the words that start a component.
find_starter() {
  local family
  [[ -n $1 ]] || die "name a component; ./dev status lists them"
  for family in $(compgen -A function family_); do
    ! "$family" "$1" || return 0
  done
  STARTER=("start_${1//-/_}")
  declare -F "${STARTER[0]}" >/dev/null || die "no component is named '$1'; see ./dev status"
}

# remember_arguments NAME ARG...: keeps the arguments, and a copy of each --config file, for
# this and later starts.
remember_arguments() {
  local name=$1 kept=() copy
  shift
  while (($#)); do
    if [[ $1 == --config ]]; then
      [[ -r ${2:-} ]] || die "--config needs a readable file, not '${2:-}'"
      copy=$STATE/berth/$name-${#kept[@]}.yaml
      [[ $2 -ef $copy ]] || cat "$2" >"$copy"
      kept+=(--config "$copy")
      shift
    else
      kept+=("$1")
    fi
    shift
  done
  : >"$STATE/run/$name.arguments"
  ((${#kept[@]} == 0)) || printf '%s\0' "${kept[@]}" >"$STATE/run/$name.arguments"
}

launch() {
  local STARTER arguments=()
  find_starter "$1"
  ! running "$1" || return 0
  [[ ! -f $STATE/run/$1.arguments ]] || mapfile -d '' arguments <"$STATE/run/$1.arguments"
  "${STARTER[@]}" "${arguments[@]}"
}

# has_exited NAME SIGNAL: Slurm's newer daemons reconfigure by running themselves again, and forget
# a signal that came meanwhile, so they get it again.
has_exited() {
  local PID
  [[ ! -s $STATE/run/$1.exit ]] || return 0
  if [[ $1 == slurmctld || $1 == slurmd-* ]] && find_pid "$1"; then kill "-$2" "$PID"; fi
  return 1
}

# halt NAME SIGNAL: returns once the component has exited.
halt() {
  local PID signal=$2
  find_pid "$1" || return 0
  # A node's first process ignores everything else.
  ! is_node "$1" || signal=KILL
  kill "-$signal" "$PID" 2>/dev/null || true
  kill -CONT "$PID" 2>/dev/null || true
  await "$1 to exit" has_exited "$1" "$signal"
  [[ $1 != scheduler* ]] || balance_hold_service
}

# signal_component NAME SIGNAL
signal_component() {
  local PID
  find_pid "$1" || die "'$1' is not running; see ./dev status"
  kill "-$2" "$PID"
}
