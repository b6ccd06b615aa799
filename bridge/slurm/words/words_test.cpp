#include "bridge/slurm/words/words.h"

#include <gtest/gtest.h>

namespace berth::slurm {
namespace {

using enum Hindrance::Kind;

Job Pending(std::string reason, const std::vector<SlurmPartition>& partitions = {}) {
  Job job{.account = "research", .partition = "prod", .qos = "normal", .reason = std::move(reason)};
  Interpret(job, partitions);
  return job;
}

TEST(Words, AReasonGivesItsKindAndWhetherItPasses) {
  const std::pair<const char*, Hindrance> cases[] = {
      {"", {}},
      {"Resources", {kBusyNodes}},
      {"Priority", {kOthersAhead}},
      {"ReqNodeNotAvail, UnavailableNodes:cpu01,Mem1", {kNodesDown}},
      {"ReqNodeNotAvail, Reserved for maintenance", {kNodesReserved}},
      {"BadConstraints", {kNoSuchNodes, false}},
      {"QOSMaxWallDurationPerJobLimit", {kTooLong, false}},
      {"QOSMaxCpuPerJobLimit", {kTooManyCpus, false}},
      {"AssocGrpMemLimit", {kTooMuchMemory, true, true}},
      {"AssocMaxJobsLimit", {kOther, true, true}},
      {"Job's QOS not permitted to use this partition (Resources allows a not b)", {kOther, false}},
      {"uid 7 not in group permitted to use this partition (cpu)", {kOther, false}}};
  for (const auto& [reason, expected] : cases) {
    EXPECT_EQ(Pending(reason).hindrance, expected) << reason;
  }
}

TEST(Words, APartitionsListsTellWhatPartitionConfigMeans) {
  const std::pair<PartitionAccess, const char*> cases[] = {
      {{}, "PartitionConfig"},
      {{.allow_accounts = {"other", "research"}}, "PartitionConfig"},
      {{.allow_accounts = {"other"}}, "AccountNotAllowed"},
      {{.deny_accounts = {"research"}}, "AccountNotAllowed"},
      {{.allow_qos = {"urgent"}}, "QOSNotAllowed"},
      {{.deny_qos = {"normal"}}, "QOSNotAllowed"}};
  for (const auto& [access, reason] : cases) {
    const std::vector<SlurmPartition> partitions{{.name = "prod", .access = access}};
    const Job job = Pending("PartitionConfig", partitions);
    EXPECT_EQ(job.reason, reason);
    EXPECT_EQ(job.hindrance.passes, job.reason == "PartitionConfig");
    // The account may be allowed by way of its parent.
    EXPECT_EQ(Pending("Resources", partitions).reason, "Resources");
  }
}

TEST(Words, OnlyARefusalForTheNumberOfJobsPasses) {
  EXPECT_TRUE(Refusal("AssocMaxSubmitJobLimit").hindrance.passes);
  EXPECT_EQ(Refusal("Requested time limit is invalid").hindrance, (Hindrance{kTooLong, false}));
  EXPECT_EQ(Refusal("Access/permission denied").hindrance, (Hindrance{kAccessDenied, false}));
}

}  // namespace
}  // namespace berth::slurm
