#include "bridge/slurm/tres.h"

#include <gtest/gtest.h>

#include <random>
#include <string>

namespace berth::slurm {
namespace {

TEST(Tres, CountsTheGpusOfANode) {
  EXPECT_EQ(GpusInGres(""), 0U);
  EXPECT_EQ(GpusInGres("gpu"), 1U);
  EXPECT_EQ(GpusInGres("gpu:a100"), 1U);
  EXPECT_EQ(GpusInGres("gpu:a100:4(S:0,1),gpu:t4:2,nic:1"), 6U);
  EXPECT_EQ(GpusInGres("gpumem:80,shard:8"), 0U);
}

TEST(Tres, ReadsWhichDevicesAJobHas) {
  EXPECT_EQ(GresIn("gpu:h100:3(IDX:0,2-3),nic(CNT:2),gpu:1g.5gb:1(IDX:7)"),
            (std::vector<Gres>{
                {"gpu", "h100", 3, {0, 2, 3}}, {"nic", "", 2}, {"gpu", "1g.5gb", 1, {7}}}));
  EXPECT_EQ(GresIn("gpu:4(IDX:0-3)"), (std::vector<Gres>{{"gpu", "", 4, {0, 1, 2, 3}}}));
  for (const std::string unreadable : {"N/A", "3-1", "0-4000000000", "1,1", ""}) {
    EXPECT_EQ(GresIn("gpu:1(IDX:" + unreadable + ")"), (std::vector<Gres>{{"gpu"}}));
  }
}

TEST(Tres, KnowsSharesOfGpus) {
  for (const char* list : {"shard:2", "cpu=1,gres/shard=2", "nic:1,mps:a100:50"}) {
    EXPECT_TRUE(HasGpuShares(list)) << list;
  }
  EXPECT_FALSE(HasGpuShares("gpu:shard:1,shards:2"));
}

TEST(Tres, CountsAJobsGpusOnceWhenTheyAreAlsoListedByType) {
  EXPECT_EQ(GpusInTres("cpu=2,gres/gpu=3,gres/gpu:a100=3"), 3U);
  EXPECT_EQ(GpusInTres("gres/gpu:a100=1,gres/gpu:t4=1"), 2U);
  EXPECT_EQ(GpusInTres("cpu=2,gres/gpumem=40"), 0U);
}

TEST(Tres, CountsTheGpusThatAJobAskedFor) {
  EXPECT_EQ(GpusInRequest("gres:gpu:a100:2,gres:nic:1"), 2U);
  EXPECT_EQ(GpusInRequest("gres/gpu:3"), 3U);
  EXPECT_EQ(GpusInRequest("gres/nic,gres/gpu:a100=4"), 4U);
  EXPECT_EQ(GpusInRequest("gres/gpumem:80"), 0U);
}

TEST(Tres, ReadsAJobsAmountsInEveryUnit) {
  EXPECT_EQ(AmountsInTres("cpu=2,mem=1.50G,node=1,gres/gpumem=9G,gres/gpu=3"), (Tres{2, 1536, 3}));
  EXPECT_EQ(AmountsInTres("vmem=1G,mem=2T"), (Tres{0, 2 << 20, 0}));
  for (const char* nothing :
       {"", ",", "mem=", "mem=G", "mem=-1G", "mem=nanG", "mem=1e99P,cpu=-1"}) {
    EXPECT_EQ(AmountsInTres(nothing), Tres()) << nothing;
  }
  std::mt19937 random(1);
  for (int round = 0; round < 500; ++round) {
    const Tres amounts{random(), random(), 0};
    EXPECT_EQ(AmountsInTres("cpu=" + std::to_string(amounts.cpus) +
                            ",mem=" + std::to_string(amounts.memory_mib) + "M"),
              amounts);
  }
}

TEST(Tres, AnyListAddsUpToItsGpuEntries) {
  std::mt19937 random(1);
  for (int round = 0; round < 500; ++round) {
    std::string gres = "nic:2";
    std::uint32_t expected = 0;
    for (auto left = random() % 5; left > 0; --left) {
      const std::uint32_t count = random() % 64;
      const bool gpu = random() % 2 == 0;
      gres += (gpu ? ",gpu:t" : ",mps:t") + std::to_string(left) + ":" + std::to_string(count);
      if (random() % 2 == 0) gres += "(S:0,gpu:9)";
      expected += gpu ? count : 0;
    }
    EXPECT_EQ(GpusInGres(gres), expected) << gres;
  }
}

}  // namespace
}  // namespace berth::slurm
