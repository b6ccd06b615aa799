# shellcheck shell=bash
# up [--no-guard] [--no-scheduler] [--no-webhook] [--cloud-node] [--slurm 22.05|24.11|26.05]
#    [--agent] [--real-cpus] [--dra] [--external-nodes] [--helm] [--no-nodes] [--site NAME]
#    [--munge] [--plain] [--tls FOLDER] [--config FILE] [--slurm-conf LINE]...
#   Builds if needed, starts the cluster and Berth, and returns when they are ready. Slurm is by
#   default this machine's release. With --helm, Berth runs as pods, from the Dockerfile and the
#   chart, and Slurm is by default 24.11. A site is a folder of e2e/sites: another slurm.conf.
#   With --dra, GPUs and IMEX channels come from a DRA driver with fake devices. With
#   --external-nodes, which needs Slurm 26.05, n3 and n4 have no slurmd and Berth registers them.
#   With --agent, containerd has NRI and the node agent pins pods. Each node declares 8 CPUs; with
#   --real-cpus it declares the machine's own, which all nodes share, and Slurm pins jobs to them.
#   Slurm has auth/slurm, blocks and four GPUs a node. With --plain, and always on 22.05, it has
#   munge, no blocks and two GPUs. --tls turns Slurm's TLS on, with the plugin in that folder.
GUARD=1 MUNGE=0 PLAIN=0 tls_plugin="" NRI=0 REAL_CPUS=0 NODE_CPUS=8 DRA=0 EXTERNAL=0 NODE_GPUS=2 SITE="" release=""
with_scheduler=1 with_webhook=1 HELM=0 config="" slurm_lines=()
while (($#)); do
  case $1 in
    --no-guard) GUARD=0 ;;
    --cloud-node) mapfile -t -O "${#slurm_lines[@]}" slurm_lines < <(cloud_slurm_lines) ;;
    --agent) NRI=1 ;;
    --real-cpus) REAL_CPUS=1 NODE_CPUS=$(nproc --all) ;;
    --dra) DRA=1 ;;
    --munge) MUNGE=1 ;;
    --plain) PLAIN=1 ;;
    --external-nodes) EXTERNAL=1 ;;
    --no-nodes) NODES=() ;;
    --no-scheduler) with_scheduler=0 ;;
    --no-webhook) with_webhook=0 ;;
    --helm) HELM=1 ;;
    --config | --site | --slurm-conf | --slurm | --tls)
      (($# > 1)) || die "$1 needs a value"
      case $1 in
        --config) config=$2 ;;
        --site) SITE=$2 ;;
        --tls) tls_plugin=$2 ;;
        --slurm-conf) slurm_lines+=("$2") ;;
        --slurm) check_release "$2" && release=$2 ;;
      esac
      shift
      ;;
    *) die "up has no option '$1'; see ./dev help" ;;
  esac
  shift
done
[[ -z $config || -r $config ]] || die "--config needs a readable file, not '$config'"
[[ -z $SITE || -f $ROOT/e2e/sites/$SITE/slurm.conf ]] || die "e2e/sites has no site '$SITE'"
((HELM == 0)) || release=${release:-24.11}
SLURM_RELEASE=${release:-$HOST_SLURM}
! is_classic_slurm || PLAIN=1
((PLAIN == 0)) || MUNGE=1
((PLAIN && !DRA)) || NODE_GPUS=4
if ((HELM)) && is_classic_slurm; then die "--helm needs sackd; use --slurm 24.11 or 26.05"; fi
((EXTERNAL == 0)) || [[ $SLURM_RELEASE == 26.05 ]] || die "--external-nodes needs --slurm 26.05"
[[ -z $tls_plugin || ($SLURM_RELEASE == 26.05 && -f $tls_plugin/tls_s2n.so) ]] ||
  die "--tls needs --slurm 26.05, and a folder with tls_s2n.so, not '$tls_plugin'"
# The chart runs the agent itself.
AGENT=$((NRI && !HELM))

umask 022
install_cluster
install_slurm "$SLURM_RELEASE"
((DRA == 0)) || install_dra
((DRA + NRI == 0)) || install_newer_containerd
if [[ -z ${BERTH_IS_BUILT:-} ]]; then # A test run has built everything already.
  ((with_scheduler == 0 || HELM)) || build_scheduler "$SLURM_RELEASE"
  ((with_webhook == 0 || HELM)) || build berth-webhook
  ((AGENT == 0)) || build berth-agent
  ((HELM == 0)) || build berth kubectl-berth
fi
((HELM == 0)) || [[ -n ${BERTH_IS_BUILT:-} ]] || build_image

began=$SECONDS
tear_down
mkdir -p "$STATE"/{run,log,pki,berth,nodes,bin}
ln -s "$BUILD/bin/$(scheduler_for "$SLURM_RELEASE")" "$STATE/bin/berth-scheduler"
install -d -m 1777 "$STATE/shared"
printf '%s=%q\n' GUARD "$GUARD" SLURM_RELEASE "$SLURM_RELEASE" NODE_GPUS "$NODE_GPUS" \
  NRI "$NRI" AGENT "$AGENT" REAL_CPUS "$REAL_CPUS" NODE_CPUS "$NODE_CPUS" \
  DRA "$DRA" EXTERNAL "$EXTERNAL" MUNGE "$MUNGE" HELM "$HELM" BUILD "$BUILD" >"$STATE/settings"
trap 'say "the start failed; ./dev logs NAME shows why, and ./dev down cleans up"' EXIT
setup_kubernetes
setup_slurm "${slurm_lines[@]}"
setup_cloud
[[ -z $tls_plugin ]] || setup_tls "$tls_plugin"
((DRA == 0)) || setup_dra
((DRA + NRI == 0)) || use_newer_containerd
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
  if [[ $component == slurmd-* ]] && is_external "${component#*-}"; then continue; fi
  launch "$component" &
  tasks+=($!)
done
((DRA == 0)) || quietly kube create --validate=false --filename "$PARTS/dra/classes.yaml"
((HELM)) || setup_berth "$config"
wait_all "${tasks[@]}"
# With no Berth installed, that is left to the reader of the manual.
((HELM && !with_scheduler)) ||
  quietly kube annotate namespace default berth.slurm/users=root,2001,2002 berth.slurm/default-user=root

if ((HELM)); then
  setup_helm
  ((with_scheduler == 0)) || install_chart "$with_webhook" "$config"
else
  ((AGENT == 0)) || announce_agents
  ((with_scheduler == 0)) || launch scheduler
  ((with_webhook == 0)) || setup_webhook
  ((with_webhook == 0)) || launch webhook
  ((with_scheduler == 0 || EXTERNAL == 0)) || await_external_nodes
fi
trap - EXIT
say "cluster '$BERTH_CLUSTER' is up after $((SECONDS - began)) s; try ./dev exec kubectl get nodes"
