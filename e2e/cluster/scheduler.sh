# shellcheck shell=bash
# Berth's scheduler. `scheduler`, `scheduler2` and `scheduler3` are replicas of one instance;
# `other-scheduler` is a second instance. Number N of them listens on 8070 + 10N (metrics) and
# the next port (hold), and reaches the API server at 127.0.1.N, so that its link can be cut alone.

BERTH_CONFIG=(--config "$STATE/berth/base.yaml" --config "$STATE/berth/added.yaml")
REPLICAS=(scheduler scheduler2 scheduler3)
HOLD_PORT=8081

family_schedulers() {
  local names=(--scheduler-name slurm-scheduler --scheduler-name tenant-slurm-slurm-scheduler)
  case $1 in
    scheduler) STARTER=(run_scheduler "$1" 1 "${names[@]}") ;;
    scheduler[23]) STARTER=(run_scheduler "$1" "${1#scheduler}" "${names[@]}") ;;
    other-scheduler)
      STARTER=(run_scheduler "$1" 4 --config "$STATE/berth/other.yaml" --scheduler-name "$1")
      ;;
    *) return 1 ;;
  esac
}

# setup_berth [CONFIG_FILE]
setup_berth() {
  cat >"$STATE/berth/base.yaml" <<END
namespace: berth-system
scheduler:
  name: [slurm-scheduler, tenant-slurm-slurm-scheduler]
  scope: {type: cluster}
placeholder:
  holdUrl: "http://$CONTROL_ADDRESS:$HOLD_PORT"
END
  ((GUARD)) || echo "  kind: batch" >>"$STATE/berth/base.yaml"
  ((EXTERNAL == 0)) || echo "nodes: {external: {enabled: true}}" >>"$STATE/berth/base.yaml"
  cat >"$STATE/berth/other.yaml" <<END
instance: other
scheduler: {name: other-scheduler}
placeholder: {holdUrl: "http://$CONTROL_ADDRESS:$((HOLD_PORT + 30))"}
END
  if [[ -n $1 ]]; then cat "$1"; else echo "{}"; fi >"$STATE/berth/added.yaml"
  setup_rights
}

# Stands in for the Service of a real installation: nodes reach the running replicas in turn.
balance_hold_service() {
  local index ports=()
  for index in "${!REPLICAS[@]}"; do
    ! running "${REPLICAS[index]}" || ports+=($((HOLD_PORT + 10 * index)))
  done
  {
    echo "add table ip hold"
    echo "flush table ip hold"
    echo "add chain ip hold balance { type nat hook prerouting priority dstnat; }"
    for index in "${!ports[@]}"; do
      echo "add rule ip hold balance ip daddr $CONTROL_ADDRESS tcp dport $HOLD_PORT" \
        "numgen inc mod $((${#ports[@]} - index)) 0 dnat to $CONTROL_ADDRESS:${ports[index]}"
    done
  } | inside nft --file -
}

# run_scheduler NAME NUMBER ARG...
run_scheduler() {
  local name=$1 port=$((HOLD_PORT + 10 * ($2 - 1))) release=berth
  [[ $name != other-scheduler ]] || release=other
  [[ -x $STATE/bin/berth-scheduler ]] || build_scheduler "$SLURM_RELEASE"
  grant_rights "$release" "${BERTH_CONFIG[@]}" "${@:3}"
  write_kubeconfig "$name" "/CN=system:serviceaccount:berth-system:$release-scheduler" "127.0.1.$2"
  daemon "$name" "$STATE/bin/berth-scheduler" "${BERTH_CONFIG[@]}" \
    --kubeconfig "$STATE/$name.kubeconfig" --listen "0.0.0.0:$((port - 1))" \
    --hold-listen "0.0.0.0:$port" "${@:3}"
  balance_hold_service
  [[ -n ${NO_WAIT:-} ]] || await_daemon "$name" http_ok "http://127.0.0.1:$((port - 1))/readyz"
}
