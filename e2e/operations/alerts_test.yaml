# For `promtool test rules`. Each alert must stay quiet for ten minutes of health, and then fire.
rule_files: [../../charts/berth/files/alerts.yaml]
tests:
- interval: 1m
  input_series:
  - {series: 'berth_leader{job="s",instance="a"}', values: 1x30 0x10}
  - {series: 'berth_dependency_up{job="s",instance="a",dependency="slurm"}', values: 1x10 0x30}
  - {series: 'berth_drained_nodes{job="s",instance="a"}', values: 0x10 1x30}
  - {series: 'berth_orphan_jobs{job="s",instance="a"}', values: 0x10 1x30}
  - {series: 'berth_gpu_pods_at_risk{job="s",instance="a"}', values: 0x10 1x30}
  - {series: 'berth_config_valid{job="s",instance="a"}', values: 1x10 0x30}
  - {series: 'berth_webhook_config_valid{job="w",instance="w"}', values: 1x10 stale}
  - {series: 'berth_longest_wait_seconds{job="s",instance="a",pod_namespace="x"}', values: 3000+60x40}
  - {series: 'berth_longest_wait_seconds{job="s",instance="a",pod_namespace="y"}', values: 0+60x40}
  # A former leader, with the counts of its day.
  - {series: 'berth_leader{job="s",instance="b"}', values: 0x40}
  - {series: 'berth_drained_nodes{job="s",instance="b"}', values: 3x40}
  - {series: 'berth_longest_wait_seconds{job="s",instance="b",pod_namespace="z"}', values: 9000x40}
  promql_expr_test:
  - {expr: ALERTS, eval_time: 10m, exp_samples: []}
  - expr: count by (alertname) (ALERTS{alertstate="firing"})
    eval_time: 29m
    exp_samples:
    - {labels: '{alertname="BerthDependencyDown"}', value: 1}
    - {labels: '{alertname="BerthDrainedNodes"}', value: 1}
    - {labels: '{alertname="BerthOrphanJobs"}', value: 1}
    - {labels: '{alertname="BerthGpuPodsAtRisk"}', value: 1}
    - {labels: '{alertname="BerthPodsWaitTooLong"}', value: 1}
    - {labels: '{alertname="BerthConfigurationRefused"}', value: 1}
    - {labels: '{alertname="BerthWebhookDown"}', value: 1}
  - expr: count(ALERTS{alertstate="firing",alertname="BerthHasNoLeader"})
    eval_time: 35m
    exp_samples: [{labels: '{}', value: 1}]
