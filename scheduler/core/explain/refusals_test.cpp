// Any refusal of any write reaches the pod in the refuser's words.

#include <gmock/gmock.h>

#include "scheduler/sim/scenario.h"

namespace berth::sim {
namespace {

const std::string kWords = "site policy forbids it";

Site ImpatientSite() { return {.config = {.scheduler = {.node_wait_timeout = Seconds(5)}}}; }

TEST(Refusals, ADeniedBindingIsToldAndItsJobGivenBackEverMoreRarely) {
  Scenario s(ImpatientSite());
  s.Refuse(Write::kBind, kWords);
  const LifePtr pod = s.Create(PodBuilder("pod").Gpus(2));
  EXPECT_FALSE(s.AwaitTold(pod, kWords).waiting_helps);
  s.AwaitEvent(pod, "FailedScheduling: Binding to node n1 was refused");
  s.Wait(Seconds(6));
  EXPECT_EQ(s.slurm.history.front()->job.state, JobState::kCancelled);
  s.Wait(Seconds(600));
  EXPECT_LE(s.slurm.history.size(), 8U);
  s.world.refusals.clear();
  s.Wait(Seconds(600));
  EXPECT_TRUE(pod->job);
}

TEST(Refusals, AGangOfWhichOneMemberIsDeniedGivesItsJobBack) {
  Scenario s(ImpatientSite());
  s.berth.holds_back = [&](const core::Action& action) {
    const auto* bind = std::get_if<core::BindPod>(&action);
    return bind != nullptr && bind->pod->name == "gang-1";
  };
  const auto members = s.CreateGang("gang", 2, PodBuilder(""));
  s.AwaitBound(members[0]);
  s.Refuse(Write::kBind, kWords);
  s.ReleaseAll();
  s.AwaitEvent(members[0], "GangNotBound: Berth gave Slurm job 1 back, since pod gang-1");
  s.AwaitEnd(members[0]->job);
  EXPECT_TRUE(members[1]->exists);
}

TEST(Refusals, ARefusedConditionIsAnEventAndEndsNoDoubtForEver) {
  Scenario s;
  const JobPtr blocker = s.FillCluster();
  s.Refuse(Write::kCondition, kWords);
  const LifePtr pod = s.Create(PodBuilder("pod"));
  s.AwaitEvent(pod, "WriteRefused: Berth could not write the pod's condition: " + kWords);
  s.WhileBerthIsDown([&] {
    s.slurm.End(blocker, JobState::kCompleted);
    s.Wait(Seconds(5));
  });
  s.AwaitBound(pod);
}

TEST(Refusals, ARefusedDeletionIsToldOnceAndTheNodeDrained) {
  Scenario s;
  const LifePtr pod = s.Run(PodBuilder("pod"));
  s.Refuse(Write::kDelete, kWords);
  s.slurm.End(pod->job, JobState::kPreempted);
  s.AwaitEnd(pod->job);
  EXPECT_TRUE(s.IsDrained("n1"));
  EXPECT_THAT(pod->events, testing::Contains(testing::EndsWith(kWords)).Times(1));
}

TEST(Refusals, ARefusedDrainIsTold) {
  Scenario s;
  const LifePtr pod = s.Run(PodBuilder("pod"));
  s.Refuse(Write::kDrain, kWords);
  s.slurm.Suspend(pod->job);
  s.AwaitEvent(pod, "Berth could not drain Slurm node n1: " + kWords);
}

TEST(Refusals, AJobThatMayNotBeCompletedIsCancelledAndARefusalOfThatIsTold) {
  Scenario s;
  const LifePtr pod = s.Run(PodBuilder("pod"));
  s.Refuse(Write::kComplete, "no");
  s.Refuse(Write::kCancel, kWords);
  s.kubernetes.Stop(pod, 0);
  s.AwaitEvent(pod, "Berth could not end Slurm job 1: " + kWords);
  s.world.refusals.erase(Write::kCancel);
  s.AwaitEnd(pod->job);
}

TEST(Refusals, RefusedExclusionsAreTold) {
  Scenario s;
  s.FillCluster();
  const LifePtr pod = s.Create(PodBuilder("pod"));
  s.AwaitTold(pod, "is pending");
  s.Refuse(Write::kExclude, kWords);
  s.kubernetes.CutOffKubelet("n1");
  s.AwaitEvent(pod, "Berth could not change the excluded nodes of Slurm job 2: " + kWords);
}

TEST(Refusals, ARefusedVolumeIsTold) {
  Scenario s;
  s.Refuse(Write::kVolume, kWords);
  s.berth.Deliver(core::ObjectChanged{StorageClass{"local", "example.com/disk", true}});
  s.berth.Deliver(core::ObjectChanged{Claim{"default", "data", "claim-uid", 1, "local"}});
  Pod pod = PodBuilder("pod");
  pod.volume_claims = {"data"};
  s.AwaitEvent(s.Create(pod), "Berth could not prepare the pod's volume: " + kWords);
}

}  // namespace
}  // namespace berth::sim
