// What Berth counts and publishes for operators.

#include <gmock/gmock.h>

#include "scheduler/sim/scenario.h"

namespace berth::sim {
namespace {

core::Use Counted(const Scenario& s) {
  core::Use sum;
  for (const core::Action& action : s.berth.asked) {
    const auto* count = std::get_if<core::CountUse>(&action);
    if (count == nullptr) continue;
    for (const auto& [tenant, use] : count->by_tenant) {
      sum.seconds += use.seconds;
      sum.queued += use.queued;
      sum.waited += use.waited;
      sum.preemptions += use.preemptions;
      sum.longest_wait = std::max(sum.longest_wait, use.longest_wait);
      sum.pool_held = use.pool_held;
      sum.pool_seated = use.pool_seated;
    }
  }
  return sum;
}

std::uint64_t SecondsRun(const JobPtr& job) {
  return (*job->job.end - *job->job.start) / Seconds(1);
}

TEST(Counting, EachSecondOfAJobCountsOnceHoweverShortTheJob) {
  Scenario s({.dra = true});
  s.Wait(Seconds(10));
  Tres expected;
  for (const int length : {0, 1, 3, 7, 61}) {
    const LifePtr pod = s.Run(PodBuilder(std::to_string(length)).Cpus(2).Mebibytes(100).Gpus(1));
    s.Wait(Seconds(length));
    s.slurm.End(pod->job, JobState::kPreempted);
    s.AwaitGone(pod);
    const std::uint64_t ran = SecondsRun(pod->job);
    expected += {2 * ran, 100 * ran, ran};
  }
  s.Sbatch(1, 1);
  s.Wait(Seconds(60));
  EXPECT_EQ(Counted(s).seconds, expected);
  EXPECT_EQ(Counted(s).preemptions, 5);
}

TEST(Counting, ANewLeaderCountsNothingThatTheLastOneDid) {
  Scenario s;
  s.Wait(Seconds(10));
  const LifePtr pod = s.Run(PodBuilder("pod").Cpus(1));
  s.Wait(Seconds(100));
  s.WhileBerthIsDown([] {});
  s.Wait(Seconds(100));
  s.slurm.End(pod->job, JobState::kCancelled);
  s.Wait(Seconds(60));
  EXPECT_THAT(SecondsRun(pod->job) - Counted(s).seconds.cpus, testing::Le(10U));
}

TEST(Counting, AGangQueuesOnceAndEachOfItsPodsWaits) {
  Scenario s;
  s.Wait(Seconds(10));
  const JobPtr blocker = s.FillCluster();
  const std::vector<LifePtr> gang = s.CreateGang("gang", 2, PodBuilder(""));
  s.Wait(Seconds(100));
  s.slurm.End(blocker, JobState::kCompleted);
  for (const LifePtr& pod : gang) s.AwaitBound(pod);
  s.Wait(Seconds(60));
  const core::Use use = Counted(s);
  EXPECT_EQ(use.queued, *gang[0]->job->job.start - gang[0]->job->job.submitted);
  EXPECT_NEAR(static_cast<double>(use.waited / Seconds(1)),
              2.0 * static_cast<double>(use.queued.count()), 8);
  EXPECT_GT(use.longest_wait, Seconds(90));
}

TEST(Counting, APoolShowsHowFullItIs) {
  Scenario s;
  s.Run(PodBuilder("pod").Millicpus(100).Annotate(names::kPool, "true"));
  s.Wait(Seconds(10));
  EXPECT_EQ(Counted(s).pool_held.millicpus, 1000);
  EXPECT_EQ(Counted(s).pool_seated.millicpus, 100);
}

TEST(Outlook, WaitingDoesNotHelpAPodWhoseParentLeavesNoRoom) {
  for (const std::uint32_t left : {0U, 1U}) {
    Scenario s;
    const JobPtr parent = s.Sbatch(kNodeSize.cpus - left, 1);
    if (left > 0) s.Sbatch(left, 1);
    const LifePtr pod = s.Create(
        PodBuilder("pod").Following(parent->job.id).Annotate(names::kParentPlacement, "beside"));
    EXPECT_EQ(
        s.AwaitTold(pod, left > 0 ? "is pending (Resources)" : "leaves no room").waiting_helps,
        left > 0);
  }
}

TEST(Outlook, AStartThatRestsOnAJobWithNoTimeLimitIsNotShown) {
  Scenario s;
  s.FillCluster();
  const LifePtr pod = s.Create(PodBuilder("pod"));
  s.AwaitTold(pod, "is pending");
  s.LastJob()->job.start = s.timeline.ThisSecond() + std::chrono::days(1);
  s.AwaitTold(pod, "expected start");
  s.LastJob()->job.start = s.timeline.ThisSecond() + std::chrono::days(364);
  s.Wait(Seconds(30));
  EXPECT_FALSE(s.AwaitTold(pod, "is pending").reason.expected_start);
}

}  // namespace
}  // namespace berth::sim
