# The chart narrows each job matcher to its own release, and sets the longest wait. A replica that
# has stopped leading keeps its last counts, so those are read from the leader alone.
groups:
- name: berth
  rules:
  - alert: BerthHasNoLeader
    expr: (max(berth_leader{job=~".+"}) or vector(0)) == 0
    for: 1m
    labels: {severity: critical}
    annotations:
      summary: No Berth scheduler leads, so no pod is scheduled or evicted.
  - alert: BerthDependencyDown
    expr: max by (dependency) (berth_dependency_up{job=~".+"}) == 0
    for: 2m
    labels: {severity: critical}
    annotations:
      summary: No Berth scheduler reaches {{ $labels.dependency }}. Its /readyz says why.
  - alert: BerthDrainedNodes
    expr: max(berth_drained_nodes{job=~".+"} and on (instance) berth_leader{job=~".+"} == 1) > 0
    for: 10m
    labels: {severity: warning}
    annotations:
      summary: Slurm nodes are drained because pods will not stop. sinfo -R names their jobs.
  - alert: BerthOrphanJobs
    expr: max(berth_orphan_jobs{job=~".+"} and on (instance) berth_leader{job=~".+"} == 1) > 0
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: Placeholders hold resources with no pod in scope. The scheduler's log names them.
  - alert: BerthGpuPodsAtRisk
    expr: max(berth_gpu_pods_at_risk{job=~".+"} and on (instance) berth_leader{job=~".+"} == 1) > 0
    for: 1m
    labels: {severity: warning}
    annotations:
      summary: Native jobs may be using the same GPUs as pods. SlurmGpuConflict events name them.
  - alert: BerthPodsWaitTooLong
    expr: >-
      max by (pod_namespace, partition)
      (berth_longest_wait_seconds{job=~".+"} and on (instance) berth_leader{job=~".+"} == 1) > 3600
    for: 5m
    labels: {severity: warning}
    annotations:
      summary: >-
        A pod in {{ $labels.pod_namespace }} has had no node for {{ $value | humanizeDuration }}.
        kubectl berth queue -n {{ $labels.pod_namespace }} says why.
  - alert: BerthConfigurationRefused
    expr: berth_config_valid{job=~".+"} == 0 or berth_webhook_config_valid{job=~".+"} == 0
    for: 5m
    labels: {severity: warning}
    annotations:
      summary: Berth runs on its last good configuration, and would not start again.
  - alert: BerthWebhookDown
    expr: >-
      max(max_over_time(berth_webhook_config_valid{job=~".+"}[1d]))
      unless max(berth_webhook_config_valid{job=~".+"})
    for: 2m
    labels: {severity: critical}
    annotations:
      summary: No Berth webhook runs, so namespaces that impose a profile take no pods.
