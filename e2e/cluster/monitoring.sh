# shellcheck shell=bash
# Prometheus, on port 9090, with the chart's alert rules. `up` does not start it.

start_prometheus() {
  local programs=$CACHE/layers/prometheus/usr/bin
  once prometheus prometheus unpack_layer prometheus prometheus
  ln -sf "$programs/promtool" "$CACHE/bin/"
  cat >"$STATE/berth/prometheus.yaml" <<END
global: {scrape_interval: 1s, evaluation_interval: 1s}
rule_files: ["$ROOT/charts/berth/files/alerts.yaml"]
scrape_configs:
- job_name: berth-scheduler-metrics
  static_configs: [{targets: ["127.0.0.1:8080"], labels: {namespace: berth-system}}]
- job_name: berth-webhook-metrics
  static_configs: [{targets: ["127.0.0.1:8082"], labels: {namespace: berth-system}}]
END
  daemon prometheus "$programs/prometheus" --config.file "$STATE/berth/prometheus.yaml" \
    --storage.tsdb.path /run/prometheus --web.listen-address 127.0.0.1:9090 "$@"
  await_daemon prometheus http_ok http://127.0.0.1:9090/-/ready
}
