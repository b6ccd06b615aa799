#include "scheduler/runtime/tenant_metrics.h"

#include <gmock/gmock.h>
#include <prometheus/text_serializer.h>

namespace berth::runtime {
namespace {

using testing::HasSubstr;

TEST(TenantMetrics, TenantsBeyondTheLimitShareSeriesUntilIdleOnesMakeWay) {
  prometheus::Registry registry;
  TenantMetrics metrics(registry);
  const auto text = [&] { return prometheus::TextSerializer().Serialize(registry.Collect()); };
  std::map<core::Tenant, core::Use> crowd;
  for (std::size_t i = 0; i < TenantMetrics::kMostTenants + 3; ++i) {
    crowd[{std::to_string(i), "p", "a"}] = {.seconds = {2}, .longest_wait = Seconds(7)};
  }
  metrics.Count(crowd, {});
  const std::string other = R"x({account="(other)",partition="(other)",pod_namespace="(other)"} )x";
  EXPECT_THAT(text(), HasSubstr("berth_cpu_seconds_total" + other + "6"));
  EXPECT_THAT(text(), HasSubstr("berth_longest_wait_seconds" + other + "7"));
  EXPECT_EQ(registry.Collect().front().metric.size(), TenantMetrics::kMostTenants + 1);

  metrics.Count({}, {});
  EXPECT_THAT(text(), HasSubstr("berth_cpu_seconds_total" + other + "6"));
  EXPECT_THAT(text(), HasSubstr("berth_longest_wait_seconds" + other + "0"));

  metrics.Count({{{"new", "p", "a"}, {}}}, TenantMetrics::Moment() + TenantMetrics::kLongestIdle);
  EXPECT_EQ(registry.Collect().front().metric.size(), 1U);
  EXPECT_THAT(text(), HasSubstr(R"(pod_namespace="new")"));
}

}  // namespace
}  // namespace berth::runtime
