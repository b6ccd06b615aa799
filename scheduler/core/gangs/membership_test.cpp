#include <gmock/gmock.h>

#include "bridge/model/annotations.h"
#include "scheduler/core/gangs/membership.h"
#include "scheduler/core/ordering/terms.h"

namespace berth::core {
namespace {

// The key is stored in marks, so it must never change.
TEST(Membership, TheKeyOfAPodGroupIsFixed) {
  const Pod member{.ns = "team", .labels = {{std::string(names::kPodGroup), "train"}}};
  EXPECT_EQ(GangOf({}, member)->value, "gang-5a92cf0c1044e95e51dd5a0bb72e985b");
}

TEST(Membership, AJobIsOneOnlyWhenAskedFor) {
  Pod pod{.uid = {"uid"}, .controller = OwnerReference{"batch/v1", "Job", "train", "job-uid"}};
  EXPECT_FALSE(GangOf({}, pod));
  EXPECT_TRUE(GangOf({.gang_all_jobs = true}, pod));
  pod.annotations[std::string(names::kGang)] = "true\n";
  EXPECT_TRUE(GangOf({}, pod));
}

TEST(Membership, EveryNodeIsSizedForTheLargestMember) {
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
