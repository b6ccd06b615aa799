#include "bridge/slurm/records.h"

#include <gmock/gmock.h>

namespace berth::slurm {
namespace {

TEST(Records, AHostListThatCannotBeReadIsNotTakenForNoNodes) {
  EXPECT_THAT(NodesIn("n[1-2]"), testing::ElementsAre("n1", "n2"));
  EXPECT_THAT(NodesIn(nullptr), testing::IsEmpty());
  EXPECT_THAT(NodesIn("n[2-1]"), testing::ElementsAre("n[2-1]"));
}

TEST(Records, AGrantIsWhatEveryNodeIsSureToHave) {
  slurm_job_info_t record{};
  record.num_nodes = 2;
  record.num_cpus = 10;  // 2 and 8, say.
  record.pn_min_cpus = 2;
  record.pn_min_memory = MEM_PER_CPU | 100;
  EXPECT_EQ(DecodeJob(record).per_node, (NodeGrant{2, 200}));
  record.num_nodes = 1;
  record.pn_min_memory = 64;
  EXPECT_EQ(DecodeJob(record).per_node, (NodeGrant{10, 64}));
}

}  // namespace
}  // namespace berth::slurm
