# shellcheck shell=bash
# logs NAME [TAIL_OPTION...]
#   Prints a component's log, across its restarts. A node's is that of its daemons.
[[ -f $STATE/log/${1:-}.log ]] || die "there is no log of '${1:-}'; ./dev status lists components"
files=("$STATE/log/$1.log")
! is_node "$1" || files+=("$STATE"/log/*-"$1".log)
(($# > 1)) || set -- "$1" --lines +1
exec tail "${@:2}" "${files[@]}"
