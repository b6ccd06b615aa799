# shellcheck shell=bash
# bench [--quick] [--json FILE] | --confinement
#   Measures Berth beside kube-scheduler, on clusters of its own. It takes about 50 minutes, and
#   needs an idle machine. --quick runs one round with a tenth of the pods. --confinement
#   measures the limits and the node agent instead, in about 7 minutes.
rounds=3 divisor=1 json="" confinement=0
while (($#)); do
  case $1 in
    --quick) rounds=1 divisor=10 ;;
    --confinement) confinement=1 ;;
    --json)
      { [[ -n ${2:-} ]] && touch "$2"; } || die "--json needs a file that can be written"
      json=$2 && shift
      ;;
    *) die "bench has no option '$1'; see ./dev help" ;;
  esac
  shift
done
# shellcheck source=bench/cluster.sh
source "$ROOT/bench/cluster.sh"
# shellcheck source=bench/measures.sh
source "$ROOT/bench/measures.sh"
# shellcheck source=bench/sandboxes.sh
source "$ROOT/bench/sandboxes.sh"
# shellcheck source=bench/confinement.sh
source "$ROOT/bench/confinement.sh"

require_root
export BERTH_OPTIMISE=1
build berth-bench berth-scheduler berth-webhook berth-agent berth
build_scheduler "$BENCH_SLURM"
export BERTH_CLUSTER=$BERTH_CLUSTER-bench BERTH_IS_BUILT=1
STATE=$CACHE/clusters/$BERTH_CLUSTER
BERTH_CONFIG=(--config "$STATE/berth/base.yaml" --config "$STATE/berth/added.yaml")
SAMPLES=$BUILD/bench/samples.jsonl
: >"$SAMPLES"
trap tear_down EXIT
if ((confinement)); then
  measure_confinement
  summarise_confinement
  exit
fi
measure_all "$rounds" "$divisor"

machine="$(nproc) cores of$(sed -n 's/^model name\s*://p;T;q' /proc/cpuinfo)"
jq --slurp --arg machine "$machine" --from-file "$ROOT/bench/summary.jq" "$SAMPLES" \
  >"$BUILD/bench/summary.json"
[[ -z $json ]] || cat "$BUILD/bench/summary.json" >"$json"
jq --raw-output '.ratios | to_entries[] | "\(.key): \(.value)"' "$BUILD/bench/summary.json"
say "every sample, and a summary, are in $BUILD/bench"
