# shellcheck shell=bash
# up [--no-guard] [--no-scheduler] [--no-webhook] [--cloud-node] [--slurm 24.11] [--helm]
#    [--no-nodes] [--config FILE] [--slurm-conf LINE]...
#   Builds if needed, starts the cluster and Berth, and returns when they are ready.
#   With --helm, Berth runs as pods, from the Dockerfile and the chart, on Slurm 24.11.
GUARD=1 SLURM_RELEASE=22.05 NODE_GPUS=2
with_scheduler=1 with_webhook=1 with_helm=0 config="" slurm_lines=()
while (($#)); do
  case $1 in
    --no-guard) GUARD=0 ;;
    --cloud-node) mapfile -t -O "${#slurm_lines[@]}" slurm_lines < <(cloud_slurm_lines) ;;
    --no-nodes) NODES=() ;;
    --no-scheduler) with_scheduler=0 ;;
    --no-webhook) with_webhook=0 ;;
    --helm) with_helm=1 SLURM_RELEASE=24.11 slurm_lines+=(SlurmctldParameters=enable_configless) ;;
    --config | --slurm-conf | --slurm)
      (($# > 1)) || die "$1 needs a value"
      case $1 in
        --config) config=$2 ;;
        --slurm-conf) slurm_lines+=("$2") ;;
        --slurm) SLURM_RELEASE=$2 ;;
      esac
      shift
      ;;
    *) die "up has no option '$1'; see ./dev help" ;;
  esac
  shift
done
[[ -z $config || -r $config ]] || die "--config needs a readable file, not '$config'"
[[ $SLURM_RELEASE =~ ^(22\.05|24\.11)$ ]] || die "--slurm takes 22.05 or 24.11, not '$SLURM_RELEASE'"

umask 022
install_cluster
if ! is_classic_slurm; then
  NODE_GPUS=4
  install_modern_root
fi
if ((with_helm)); then
  install_helm
  build_image
elif [[ -z ${BERTH_IS_BUILT:-} ]]; then # A test run has built everything already.
  ((with_scheduler == 0)) || build_scheduler
  ((with_webhook == 0)) || build berth-webhook
fi

began=$SECONDS
tear_down
mkdir -p "$STATE"/{run,log,pki,berth,nodes}
install -d -m 1777 "$STATE/shared"
printf '%s=%q\n' GUARD "$GUARD" SLURM_RELEASE "$SLURM_RELEASE" NODE_GPUS "$NODE_GPUS" \
  BUILD "$BUILD" >"$STATE/settings"
trap 'say "the start failed; ./dev logs NAME shows why, and ./dev down cleans up"' EXIT
setup_slurm "${slurm_lines[@]}"
setup_cloud
setup_kubernetes
boot_control

tasks=()
boot_slurm_control &
tasks+=($!)
{
  launch etcd
  launch apiserver
} &
tasks+=($!)
for node in "${NODES[@]}"; do
  power_on "$node" "$node" &
  tasks+=($!)
done
wait_all "${tasks[@]}"

tasks=()
for component in controller-manager "${NODES[@]/#/kubelet-}" "${NODES[@]/#/slurmd-}"; do
  launch "$component" &
  tasks+=($!)
done
((with_helm)) || setup_berth "$config"
wait_all "${tasks[@]}"

if ((with_helm)); then
  setup_helm "$config"
  ((with_scheduler == 0)) || install_chart "$with_webhook"
else
  ((with_scheduler == 0)) || launch scheduler
  ((with_webhook == 0)) || setup_webhook
  ((with_webhook == 0)) || launch webhook
fi
trap - EXIT
say "cluster '$BERTH_CLUSTER' is up after $((SECONDS - began)) s; try ./dev exec kubectl get nodes"
