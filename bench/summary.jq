# From the lines that measures.sh records to figures and ratios. Percentiles are by nearest rank,
# over the samples of all rounds.
def percentile(p): sort | .[(length * p | ceil) - 1];
def rounded: (if . < 1 then 1000 else 100 end) as $scale | . * $scale | round / $scale;

def figures: (map(.samples[]) as $all | {
  samples: ($all | length),
  p50: ($all | percentile(0.5)),
  p99: ($all | percentile(0.99)),
  p50_by_round: map(.samples | percentile(0.5)),
  p99_by_round: map(.samples | percentile(0.99))
});

(group_by(.measure) | map({
  key: .[0].measure,
  value: (group_by(.contestant) | map({key: .[0].contestant, value: figures}) | from_entries)
}) | from_entries) as $m
# Berth is compared with whichever kube-scheduler did better.
| ([$m.latency.kube.p50, $m.latency.kube_tuned.p50] | min) as $kube_p50
| ([$m.latency.kube.p99, $m.latency.kube_tuned.p99] | min) as $kube_p99
| ([$m.burst.kube.p50, $m.burst.kube_tuned.p50] | max) as $kube_burst
| {
  machine: $machine,
  measures: $m,
  ratios: {
    shipped_pooled_latency_p50: ($m.latency.pooled_shipped.p50 / $kube_p50),
    shipped_pooled_burst: ($m.burst.pooled_shipped.p50 / $kube_burst),
    shipped_pooled_churn_p50: ($m.churn.pooled_shipped.p50 / $m.churn.kube_tuned.p50),
    shipped_latency_p50: ($m.latency.berth_shipped.p50 / $kube_p50),
    shipped_burst: ($m.burst.berth_shipped.p50 / $kube_burst),
    shipped_churn_p50: ($m.churn.berth_shipped.p50 / $m.churn.kube_tuned.p50),
    shipped_sandboxes: ($m.sandboxes.berth_shipped.p50 / $m.sandboxes.kube_tuned.p50),
    shipped_floor_latency_p50: ($m.latency.floor_shipped.p50 / $kube_p50),
    rss: ($m.rss.berth_shipped.p50 / $m.rss.kube_tuned.p50),
    backlog_p50: ($m.backlog.berth_shipped.p50 / $m.before_backlog.berth_shipped.p50),
    gang_10x: ($m.cpu_per_member_10x.berth_shipped.p50 / $m.cpu_per_member_1x.berth_shipped.p50),
    cpu_per_pod_10x: ($m.cpu_per_pod_10x.berth_shipped.p50 / $m.cpu_per_pod_1x.berth_shipped.p50),
    pooled_cpu_per_pod_10x: ($m.cpu_per_pod_10x.pooled_shipped.p50 / $m.cpu_per_pod_1x.pooled_shipped.p50),
    latency_p50: ($m.latency.berth.p50 / $kube_p50),
    latency_p99: ($m.latency.berth.p99 / $kube_p99),
    latency_p50_webhook: ($m.latency.berth_webhook.p50 / $kube_p50),
    batch_over_allocation: ($m.latency.berth_batch.p50 / $m.latency.berth.p50),
    burst_vs_tuned: ($m.burst.berth.p50 / $m.burst.kube_tuned.p50),
    burst_vs_default: ($m.burst.berth.p50 / $m.burst.kube.p50),
    churn_p99: ($m.churn.berth.p99 / $m.churn.kube_tuned.p99),
    pooled_latency_p50: ($m.latency.pooled.p50 / $kube_p50),
    pooled_burst_vs_tuned: ($m.burst.pooled.p50 / $m.burst.kube_tuned.p50),
    pooled_churn_p50: ($m.churn.pooled.p50 / $m.churn.kube_tuned.p50),
    pooled_cpu_overhead: $m.cpu_overhead.pooled_shipped.p50,
    pooled_jobs_per_pod: $m.jobs_per_pod.pooled_shipped.p50,
    pooled_rate_limited: ($m.rate_limited_burst.pooled.p50 / $m.burst.pooled.p50)
  }
}
| walk(if type == "number" then rounded else . end)
