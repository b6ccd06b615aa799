#include <gmock/gmock.h>

#include "bridge/model/annotations.h"
#include "scheduler/core/slurm_view/placeholder_kind.h"
#include "scheduler/core/workloads/gang.h"

namespace berth::core {
namespace {

TEST(PlaceholderKinds, AllocationNeedsTheGuardAndAPrologThatWouldRun) {
  const std::vector<std::string> guard{"/etc/slurm/epilog", "/usr/libexec/berth/berth-epilog"};
  const std::pair<SlurmSettings, PlaceholderKind> cases[] = {
      {{}, PlaceholderKind::kBatch},
      {{.epilogs = {"/etc/slurm/epilog.d/*"}}, PlaceholderKind::kBatch},
      {{.epilogs = guard}, PlaceholderKind::kAllocation},
      {{.epilogs = guard, .has_prolog = true}, PlaceholderKind::kBatch},
      {{.epilogs = guard, .has_prolog = true, .prolog_runs_at_allocation = true},
       PlaceholderKind::kAllocation},
  };
  for (const auto& [settings, kind] : cases) {
    EXPECT_EQ(ChooseKind(settings).kind, kind) << ChooseKind(settings).why;
  }
}

// The key is stored in marks, so it must never change.
TEST(Gangs, TheKeyOfAPodGroupIsFixed) {
  const Pod member{.ns = "team", .labels = {{std::string(names::kPodGroup), "train"}}};
  EXPECT_EQ(WorkloadOf({}, member).value, "gang-5a92cf0c1044e95e51dd5a0bb72e985b");
}

TEST(Gangs, AJobIsOneOnlyWhenAskedFor) {
  Pod pod{.uid = {"uid"}, .controller = OwnerReference{"batch/v1", "Job", "train", "job-uid"}};
  EXPECT_EQ(WorkloadOf({}, pod).value, "uid");
  EXPECT_EQ(KindOf(WorkloadOf({.gang_all_jobs = true}, pod)), WorkloadKind::kGang);
  pod.annotations[std::string(names::kGang)] = "true\n";
  EXPECT_EQ(KindOf(WorkloadOf({}, pod)), WorkloadKind::kGang);
}

TEST(Gangs, EveryNodeIsSizedForTheLargestMember) {
  JobRequest shared{.cpus = 4, .memory_mib = 100};
  const JobRequest worker{
      .sharing = Sharing::kUser, .cpus = 2, .memory_mib = 200, .gpus = 4, .gpu_type = "h100"};
  ASSERT_TRUE(Accommodate(shared, worker));
  JobRequest expected = worker;
  expected.cpus = 4;
  EXPECT_EQ(shared, expected);
  EXPECT_THAT(Accommodate(shared, {.account = "other"}).error(), testing::HasSubstr("account"));
}

}  // namespace
}  // namespace berth::core
