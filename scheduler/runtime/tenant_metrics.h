#pragma once

#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/registry.h>

#include <chrono>
#include <map>
#include <vector>

#include "scheduler/core/base/use.h"

namespace berth::runtime {

// The metrics that are labelled by namespace, partition and account. Users can make any number of
// namespaces, so tenants beyond a limit share one set of series.
class TenantMetrics {
 public:
  using Moment = std::chrono::steady_clock::time_point;

  static constexpr std::size_t kMostTenants = 1000;
  // A tenant that has been idle for this long gives up its place.
  static constexpr std::chrono::hours kLongestIdle{24};

  explicit TenantMetrics(prometheus::Registry& registry);

  void Count(const std::map<core::Tenant, core::Use>& by_tenant, Moment now);

 private:
  struct Series {
    std::vector<prometheus::Counter*> counters;
    std::vector<prometheus::Gauge*> gauges;
    Moment active_at;
  };

  Series& SeriesOf(const core::Tenant& tenant);
  void ForgetIdle(Moment now);

  std::vector<prometheus::Family<prometheus::Counter>*> counters_;
  std::vector<prometheus::Family<prometheus::Gauge>*> gauges_;
  std::map<core::Tenant, Series> series_;
};

}  // namespace berth::runtime
