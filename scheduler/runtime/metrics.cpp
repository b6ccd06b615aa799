#include "scheduler/runtime/metrics.h"

#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>
#include <prometheus/text_serializer.h>

#include "scheduler/core/slurm_view/placeholder_kind.h"
#include "scheduler/runtime/tenant_metrics.h"

namespace berth::runtime {
namespace {

const prometheus::Histogram::BucketBoundaries kBuckets{0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1,
                                                       0.25,  1,      2.5,   10,   60,    600};

}  // namespace

struct Metrics::Families {
  using CounterFamily = prometheus::Family<prometheus::Counter>;
  using GaugeFamily = prometheus::Family<prometheus::Gauge>;
  using HistogramFamily = prometheus::Family<prometheus::Histogram>;

  CounterFamily& Counters(const char* name, const char* help) {
    return prometheus::BuildCounter().Name(name).Help(help).Register(registry);
  }
  GaugeFamily& Gauges(const char* name, const char* help) {
    return prometheus::BuildGauge().Name(name).Help(help).Register(registry);
  }
  HistogramFamily& Histograms(const char* name, const char* help) {
    return prometheus::BuildHistogram().Name(name).Help(help).Register(registry);
  }

  prometheus::Registry registry;
  TenantMetrics tenants{registry};
  GaugeFamily& build =
      Gauges("berth_build_info", "Berth's version, and the Slurm it was built for");
  GaugeFamily& up = Gauges("berth_dependency_up", "Whether Slurm, or Kubernetes, answers");
  GaugeFamily& pods = Gauges("berth_pods", "Pods that the leader is responsible for, by state");
  GaugeFamily& kind = Gauges("berth_placeholder_kind", "1 for the kind of placeholder in use");
  GaugeFamily& kill_wait = Gauges("berth_kill_wait_seconds", "The KillWait that applies");
  prometheus::Gauge& leader = Gauges("berth_leader", "1 while this replica leads").Add({});
  prometheus::Gauge& config_valid =
      Gauges("berth_config_valid", "0 while an edited configuration is being ignored").Add({});
  prometheus::Gauge& orphans =
      Gauges("berth_orphan_jobs", "Unfinished jobs with Berth's mark and no pod in sight").Add({});
  prometheus::Gauge& drained =
      Gauges("berth_drained_nodes", "Slurm nodes that Berth has drained").Add({});
  prometheus::Gauge& gpu_pods_at_risk =
      Gauges("berth_gpu_pods_at_risk", "Pods whose GPUs a native job on their node may be using")
          .Add({});
  CounterFamily& decisions = Counters("berth_decisions_total", "Decisions, as the log names them");
  CounterFamily& evictions =
      Counters("berth_evictions_total", "Pods that Berth deleted, by reason");
  CounterFamily& holds = Counters("berth_hold_requests_total", "Hold requests, by answer");
  CounterFamily& slurm_calls = Counters("berth_slurm_calls_total", "Calls to Slurm");
  CounterFamily& api_requests =
      Counters("berth_kubernetes_requests_total", "API requests, less watches; code 0: no answer");
  prometheus::Counter& bindings = Counters("berth_bindings_total", "Pods bound").Add({});
  prometheus::Counter& dropped_events =
      Counters("berth_dropped_events_total", "Events not written, because too many waited").Add({});
  HistogramFamily& slurm_time =
      Histograms("berth_slurm_call_duration_seconds", "Time that calls to Slurm took");
  HistogramFamily& api_time =
      Histograms("berth_kubernetes_request_duration_seconds", "Time that API requests took");
  prometheus::Histogram& binding_time =
      Histograms("berth_scheduling_duration_seconds",
                 "From first seeing a pod to binding it, with its time in Slurm's queue")
          .Add({}, kBuckets);
};

Metrics::Metrics(const std::string& version, const std::string& slurm_release)
    : families_(std::make_unique<Families>()) {
  families_->build.Add({{"version", version}, {"slurm", slurm_release}}).Set(1);
  SetConfigValid(true);
}

Metrics::~Metrics() = default;

void Metrics::CountSlurmCall(std::string_view call, std::string_view outcome, Elapsed elapsed) {
  const std::string name(call);
  families_->slurm_calls.Add({{"call", name}, {"outcome", std::string(outcome)}}).Increment();
  families_->slurm_time.Add({{"call", name}}, kBuckets).Observe(elapsed.count());
}

void Metrics::CountApiRequest(std::string_view method, int status, Elapsed elapsed) {
  const std::string name(method);
  families_->api_requests.Add({{"method", name}, {"code", std::to_string(status)}}).Increment();
  families_->api_time.Add({{"method", name}}, kBuckets).Observe(elapsed.count());
}

void Metrics::CountDecision(std::string_view decision) {
  families_->decisions.Add({{"decision", std::string(decision)}}).Increment();
}

void Metrics::CountBinding(Elapsed since_seen) {
  families_->bindings.Increment();
  families_->binding_time.Observe(since_seen.count());
}

void Metrics::CountEviction(const std::string& reason) {
  families_->evictions.Add({{"reason", reason}}).Increment();
}

void Metrics::CountHoldRequest(std::string_view answer) {
  families_->holds.Add({{"answer", std::string(answer)}}).Increment();
}

void Metrics::CountDroppedEvent() { families_->dropped_events.Increment(); }

void Metrics::SetLeader(bool leading) { families_->leader.Set(leading ? 1 : 0); }

void Metrics::SetConfigValid(bool valid) { families_->config_valid.Set(valid ? 1 : 0); }

void Metrics::SetStatus(const core::PublishStatus& status) {
  families_->kill_wait.Add({}).Set(static_cast<double>(status.settings.kill_wait.count()));
  for (const PlaceholderKind kind : {PlaceholderKind::kAllocation, PlaceholderKind::kBatch}) {
    families_->kind.Add({{"kind", std::string(core::NameOf(kind))}}).Set(kind == status.kind);
  }
}

void Metrics::SetCensus(const core::Census& census) {
  for (const auto& [state, count] : census.pods) {
    families_->pods.Add({{"state", std::string(state)}}).Set(count);
  }
  families_->orphans.Set(census.orphans);
  families_->drained.Set(census.drained_nodes);
  families_->gpu_pods_at_risk.Set(census.gpu_pods_at_risk);
}

void Metrics::CountUse(const core::CountUse& count) {
  families_->tenants.Count(count.by_tenant, std::chrono::steady_clock::now());
}

std::string Metrics::Render(const Health& health) {
  families_->up.Add({{"dependency", "slurm"}}).Set(health.IsUp(Dependency::kSlurm));
  families_->up.Add({{"dependency", "kubernetes"}}).Set(health.IsUp(Dependency::kKubernetes));
  return prometheus::TextSerializer().Serialize(families_->registry.Collect());
}

}  // namespace berth::runtime
