#include "scheduler/runtime/tenant_metrics.h"

#include <algorithm>

namespace berth::runtime {
namespace {

using core::Use;

// No namespace can have this name.
constexpr const char* kOtherTenants = "(other)";

struct Measure {
  const char* name;
  const char* help;
  double (*read)(const Use&);
  bool is_maximum = false;  // Of tenants that share a gauge, the greatest counts, and not the sum.
};

double InSeconds(Duration length) { return std::chrono::duration<double>(length).count(); }
double InCpus(Portion portion) {
  return static_cast<double>(portion.millicpus) / Portion::kMillicpusInCpu;
}

constexpr Measure kTenantCounters[] = {
    {"berth_cpu_seconds_total", "CPUs that placeholders held, times how long",
     [](const Use& use) { return static_cast<double>(use.seconds.cpus); }},
    {"berth_memory_byte_seconds_total", "Memory that placeholders held, times how long",
     [](const Use& use) {
       return static_cast<double>(use.seconds.memory_mib) * Portion::kBytesInMib;
     }},
    {"berth_gpu_seconds_total", "GPUs that placeholders held, times how long",
     [](const Use& use) { return static_cast<double>(use.seconds.gpus); }},
    {"berth_queued_seconds_total", "Time that placeholders spent in Slurm's queue",
     [](const Use& use) { return InSeconds(use.queued); }},
    {"berth_waited_seconds_total", "Time that pods waited for a node, for any reason",
     [](const Use& use) { return InSeconds(use.waited); }},
    {"berth_preemptions_total", "Placeholders that Slurm preempted",
     [](const Use& use) { return static_cast<double>(use.preemptions); }},
};

constexpr Measure kTenantGauges[] = {
    {"berth_waiting_pods", "Pods that wait for a node",
     [](const Use& use) { return static_cast<double>(use.waiting_pods); }},
    {"berth_longest_wait_seconds", "The age of the oldest pod that waits for a node",
     [](const Use& use) { return InSeconds(use.longest_wait); }, /*is_maximum=*/true},
    {"berth_pool_held_cpus", "CPUs that pools hold",
     [](const Use& use) { return InCpus(use.pool_held); }},
    {"berth_pool_seated_cpus", "CPUs that the pods in pools request",
     [](const Use& use) { return InCpus(use.pool_seated); }},
    {"berth_pool_held_bytes", "Memory that pools hold",
     [](const Use& use) { return static_cast<double>(use.pool_held.bytes); }},
    {"berth_pool_seated_bytes", "Memory that the pods in pools request",
     [](const Use& use) { return static_cast<double>(use.pool_seated.bytes); }},
};

}  // namespace

TenantMetrics::TenantMetrics(prometheus::Registry& registry) {
  for (const Measure& it : kTenantCounters) {
    counters_.push_back(&prometheus::BuildCounter().Name(it.name).Help(it.help).Register(registry));
  }
  for (const Measure& it : kTenantGauges) {
    gauges_.push_back(&prometheus::BuildGauge().Name(it.name).Help(it.help).Register(registry));
  }
}

TenantMetrics::Series& TenantMetrics::SeriesOf(const core::Tenant& tenant) {
  const bool has_place = series_.size() < kMostTenants || series_.contains(tenant);
  const auto [entry, is_new] = series_.try_emplace(
      has_place ? tenant : core::Tenant{kOtherTenants, kOtherTenants, kOtherTenants});
  auto& [named, series] = *entry;
  if (!is_new) return series;
  // Prometheus itself sets `namespace`, to Berth's own.
  const std::map<std::string, std::string> labels{
      {"pod_namespace", named.ns}, {"partition", named.partition}, {"account", named.account}};
  for (auto* family : counters_) series.counters.push_back(&family->Add(labels));
  for (auto* family : gauges_) series.gauges.push_back(&family->Add(labels));
  return series;
}

void TenantMetrics::ForgetIdle(Moment now) {
  std::erase_if(series_, [&](const auto& entry) {
    const Series& series = entry.second;
    if (now < series.active_at + kLongestIdle) return false;
    for (std::size_t i = 0; i < counters_.size(); ++i) counters_[i]->Remove(series.counters[i]);
    for (std::size_t i = 0; i < gauges_.size(); ++i) gauges_[i]->Remove(series.gauges[i]);
    return true;
  });
}

void TenantMetrics::Count(const std::map<core::Tenant, Use>& by_tenant, Moment now) {
  ForgetIdle(now);
  // Each gauge is set once, so that no scrape sees it half counted.
  std::map<const prometheus::Gauge*, double> values;
  for (const auto& [tenant, use] : by_tenant) {
    Series& series = SeriesOf(tenant);
    series.active_at = now;
    for (std::size_t i = 0; i < counters_.size(); ++i) {
      series.counters[i]->Increment(kTenantCounters[i].read(use));
    }
    for (std::size_t i = 0; i < gauges_.size(); ++i) {
      double& value = values[series.gauges[i]];
      const double own = kTenantGauges[i].read(use);
      value = kTenantGauges[i].is_maximum ? std::max(value, own) : value + own;
    }
  }
  for (const auto& [tenant, series] : series_) {
    for (prometheus::Gauge* gauge : series.gauges) gauge->Set(values[gauge]);
  }
}

}  // namespace berth::runtime
