// A pod's ordinary life, and what it is told while it waits.

#include <gmock/gmock.h>

#include "scheduler/sim/scenario.h"

namespace berth::sim {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;
using testing::StartsWith;

TEST(Lifecycle, TheFastPathIsOneSubmissionAndOneBinding) {
  Scenario s;
  const LifePtr pod = s.Run(PodBuilder("pod"));
  EXPECT_EQ(s.Count<core::SubmitJob>(), 1);
  EXPECT_EQ(s.Count<core::BindPod>(), 1);
  EXPECT_EQ(s.Count<core::ReadJob>() + s.Count<core::ExplainPod>(), 0);
  s.kubernetes.Stop(pod, 3);
  s.AwaitEnd(pod->job);
  EXPECT_EQ(pod->job->exit_code, 3);
}

TEST(Lifecycle, EachEndOfAJobEvictsItsPodWithItsOwnReason) {
  const std::pair<JobState, std::string> endings[] = {{JobState::kCancelled, "SlurmJobCancelled"},
                                                      {JobState::kPreempted, "SlurmJobPreempted"},
                                                      {JobState::kTimedOut, "SlurmJobTimedOut"},
                                                      {JobState::kNodeFailed, "SlurmNodeFailed"},
                                                      {JobState::kFailed, "SlurmJobFailed"}};
  for (const bool guarded : {true, false}) {
    for (const auto& [state, reason] : endings) {
      Scenario s({.guarded = guarded});
      const LifePtr pod = s.Run(PodBuilder("pod"));
      s.slurm.End(pod->job, state);
      s.AwaitEmpty();
      EXPECT_THAT(pod->events, Contains(StartsWith(reason + ": Slurm job 1 ")));
      EXPECT_EQ(s.Count<core::DrainNode>(), 0);
    }
  }
}

TEST(Lifecycle, AQueuedPodsRecordSaysWhereItWaits) {
  Scenario s;
  s.FillCluster();
  const WaitRecord record = s.AwaitTold(s.Create(PodBuilder("pod")), "Slurm job 2 is pending");
  EXPECT_EQ(record.reason.cause, Cause::kQueued);
  EXPECT_EQ(record.reason.slurm_reason, "Resources");
  EXPECT_EQ(record.reason.partition, "all");
  EXPECT_EQ(record.links.job, JobId{2});
  EXPECT_TRUE(record.waiting_helps);
}

TEST(Lifecycle, ARefusedPodIsToldOnceAndRunsOnceItIsEdited) {
  Scenario s;
  const LifePtr pod = s.Create(PodBuilder("pod").Annotate("sunk.coreweave.com/user-id", "-1"));
  EXPECT_FALSE(s.AwaitTold(pod, "sunk.coreweave.com/user-id").waiting_helps);
  s.Wait(Seconds(120));
  EXPECT_THAT(pod->events, SizeIs(1));
  pod->pod.annotations.clear();
  s.kubernetes.Publish(pod);
  s.Wait(Seconds(1));
  EXPECT_TRUE(pod->job);
}

TEST(Lifecycle, ABindingDoesNotWaitForThePodsCondition) {
  Scenario s;
  const JobPtr blocker = s.FillCluster();
  s.HoldBack<core::ExplainPod>();
  const LifePtr pod = s.Create(PodBuilder("pod"));
  s.Await("a condition to be due", [&] { return s.Count<core::ExplainPod>() == 1; });
  s.slurm.End(blocker, JobState::kCompleted);
  s.AwaitBound(pod);
  EXPECT_THAT(pod->pod.wait_record, IsEmpty());
}

TEST(Lifecycle, AnEndingDoesNotWaitForExclusions) {
  Scenario s;
  s.FillCluster();
  const LifePtr pod = s.Create(PodBuilder("pod"));
  s.AwaitTold(pod, "is pending");
  s.HoldBack<core::ExcludeNodes>();
  s.kubernetes.CutOffKubelet("n1");
  s.Await("exclusions to be due", [&] { return s.Count<core::ExcludeNodes>() == 1; });
  s.kubernetes.Delete(pod);
  s.AwaitEnd(s.LastJob());
  EXPECT_THAT(s.LastJob()->submission.excluded, IsEmpty());
}

TEST(Lifecycle, AnObserverWritesNothingButEvents) {
  Scenario s(
      {.config = {.observe = true, .nodes = {.sync_cordon = true, .publish_condition = true}}});
  s.kubernetes.nodes.at("n2").cordoned = true;
  s.kubernetes.PublishNode("n2");
  const LifePtr pod = s.Create(PodBuilder("pod"));
  s.Wait(Seconds(120));
  EXPECT_THAT(pod->events, testing::ElementsAre(StartsWith("SlurmObserved: Berth would submit")));
  EXPECT_EQ(s.Count<core::TestJob>(), 1);
  EXPECT_EQ(s.Count<core::ExplainPod>() + s.Count<core::SetNodeCondition>(), 0);
  EXPECT_THAT(s.slurm.history, IsEmpty());
  EXPECT_FALSE(s.IsDrained("n2"));
}

TEST(Gangs, AnIncompleteOneShowsItsCountAndHoldsNothing) {
  Scenario s;
  s.kubernetes.owners["gang"].quorum.size = 3;
  const LifePtr first = s.Create(PodBuilder("a").InGang("gang", 0));
  s.Create(PodBuilder("b").InGang("gang", 1));
  EXPECT_EQ(s.AwaitTold(first, "2 of 3 pods exist").reason.cause, Cause::kGangIncomplete);
  EXPECT_THAT(first->events, Contains(StartsWith("SunkGangWaiting")));
  EXPECT_THAT(s.slurm.history, IsEmpty());
}

TEST(Gangs, MembersThatCannotShareAJobAreRefusedUntilTheyCan) {
  Scenario s;
  s.kubernetes.owners["gang"].quorum.size = 2;
  const LifePtr first = s.Create(PodBuilder("a").InGang("gang", 0));
  const LifePtr odd = s.Create(PodBuilder("b").InGang("gang", 1).Account("other"));
  s.AwaitEvent(
      first,
      "SunkGangValidationFailed: Pod b cannot share one Slurm job with pod a: its account differs");
  s.kubernetes.Delete(odd);
  s.Create(PodBuilder("c").InGang("gang", 1));
  s.AwaitBound(first);
}

TEST(Gangs, TheJobGetsTheExitCodeOfTheFirstFailure) {
  for (const bool berth_sees_it : {true, false}) {
    Scenario s;
    const auto members = s.RunGang("gang", 3, PodBuilder(""));
    const auto fail_in_turn = [&] {
      for (const int rank : {1, 0, 2}) {
        s.kubernetes.Stop(members[rank], 10 + rank);
        s.Wait(Seconds(2));
      }
    };
    berth_sees_it ? fail_in_turn() : s.WhileBerthIsDown(fail_in_turn);
    s.AwaitEnd(members[0]->job);
    EXPECT_EQ(members[0]->job->exit_code, 11);
  }
}

TEST(Sandboxes, AnUnknownOrFinishedParentIsRefusedAndThePodKept) {
  Scenario s;
  const JobPtr finished = s.Sbatch(1, 1);
  s.slurm.End(finished, JobState::kCompleted);
  s.Wait(Seconds(2));
  const LifePtr late = s.Create(PodBuilder("late").Following(finished->job.id));
  const LifePtr lost = s.Create(PodBuilder("lost").Following({999}));
  EXPECT_FALSE(s.AwaitTold(late, "parent-job names job 1, which has finished").waiting_helps);
  EXPECT_FALSE(s.AwaitTold(lost, "names job 999, which Slurm does not know").waiting_helps);
  s.Wait(Seconds(60));
  EXPECT_TRUE(late->exists && lost->exists);
  EXPECT_THAT(s.slurm.history, SizeIs(1));
}

TEST(Sandboxes, ABlockedOneGoesWithItsParentAndIsNeverSubmitted) {
  Scenario s;
  const JobPtr parent = s.Sbatch(1, 1);
  s.kubernetes.CutOffKubelet("n1");
  const LifePtr sandbox = s.Create(PodBuilder("sandbox").Following(parent->job.id));
  sandbox->parent = parent;
  s.AwaitTold(sandbox, "nodes are available");
  s.slurm.End(parent, JobState::kCompleted);
  s.Wait(Seconds(2));
  s.kubernetes.ReconnectKubelet("n1");
  s.AwaitEmpty();
  EXPECT_THAT(sandbox->events, Contains(HasSubstr("SlurmParentJobEnded")));
  EXPECT_EQ(s.Count<core::SubmitJob>(), 0);
}

}  // namespace
}  // namespace berth::sim
