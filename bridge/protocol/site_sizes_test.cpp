#include "bridge/protocol/site_sizes.h"

#include <gtest/gtest.h>
#include <rapidcheck.h>

namespace berth {
namespace {

TEST(SiteSizes, TheyAreReadBackAndNameNoPartition) {
  EXPECT_TRUE(rc::check([](std::uint32_t mib, std::uint32_t cpus, bool flag) {
    SiteSizes sizes{.otherwise = {{mib, 1, 2, cpus}}, .has_pod_limits = flag, .pins_cores = !flag};
    sizes.by_partition[SiteSizes::KeyOf("secret")] = {{1, mib}, flag, !flag};
    const std::string text = FormatSiteSizes(sizes);
    RC_ASSERT(ReadSiteSizes(text) == sizes);
    RC_ASSERT(text.find("secret") == text.npos);
    RC_ASSERT(!ReadSiteSizes(text.substr(0, mib % text.size())));
  }));
  EXPECT_FALSE(ReadSiteSizes(R"({"otherwise": {"mibPerCpu": "many"}, "partitions": {}})"));
}

}  // namespace
}  // namespace berth
