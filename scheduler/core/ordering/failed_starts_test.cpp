// Only a person's cancellation deletes a pod that is not bound.

#include <gmock/gmock.h>

#include "scheduler/sim/pod_builder.h"
#include "scheduler/sim/scenario.h"

namespace berth::sim {
namespace {

Site WithSlowProlog(Site site = {}) {
  site.has_prolog = true;
  site.least_prolog = Seconds(20);
  return site;
}

TEST(FailedStarts, PodsAreTriedAgainWhetherOrNotSlurmRecordsTheFailureOrBerthIsUp) {
  for (const Site& site : {Site(), Site{.hides_failed_starts = true}, Site{.guarded = false}}) {
    for (const bool berth_is_up : {true, false}) {
      Scenario s(WithSlowProlog(site));
      std::vector<LifePtr> pods = s.CreateGang("gang", 2, PodBuilder(""));
      pods.push_back(s.Create(PodBuilder("lone")));
      for (const LifePtr& pod : pods) s.AwaitTold(pod, "is starting");
      const auto fail = [&] {
        for (const JobPtr& job : s.slurm.history) s.slurm.FailStart(job);
      };
      berth_is_up ? fail() : s.WhileBerthIsDown(fail);
      if (berth_is_up) s.AwaitEvent(pods.back(), "Prolog");
      if (berth_is_up) s.AwaitEvent(pods.back(), "Berth will submit it again");
      for (const LifePtr& pod : pods) s.AwaitBound(pod);
    }
  }
}

TEST(FailedStarts, SoIsOneWhosePartitionWasRemoved) {
  Scenario s;
  s.FillCluster();
  const LifePtr pod = s.Create(PodBuilder("pod"));
  s.AwaitTold(pod, "is pending");
  s.LastJob()->job.fault = SlurmFault::kPartitionGone;
  s.slurm.End(s.LastJob(), JobState::kCancelled);
  s.AwaitEvent(pod, "its partition was removed");
  EXPECT_TRUE(pod->exists);
}

TEST(FailedStarts, APersonsCancellationDuringThePrologCountsWhereSlurmsOwnWouldShow) {
  Scenario s(WithSlowProlog());
  const LifePtr pod = s.Create(PodBuilder("pod"));
  s.AwaitTold(pod, "is starting");
  s.slurm.End(s.LastJob(), JobState::kCancelled);
  s.AwaitEvent(pod, "SlurmJobCancelled");
}

TEST(FailedStarts, OnEverySiteItCountsInTheQueueAndOnceTheJobIsReady) {
  Scenario s({.hides_failed_starts = true});
  s.Refuse(Write::kBind, "denied");
  const LifePtr ready = s.Create(PodBuilder("ready"));
  s.AwaitTold(ready, "denied");
  s.slurm.End(s.LastJob(), JobState::kCancelled);
  s.AwaitGone(ready);

  s.FillCluster();
  const LifePtr queued = s.Create(PodBuilder("queued"));
  s.AwaitTold(queued, "is pending");
  s.slurm.End(s.LastJob(), JobState::kCancelled);
  s.AwaitGone(queued);
}

TEST(FailedStarts, AJobThatBerthEndedForAnEditIsNotTakenForAPersonsCancellation) {
  Scenario s;
  s.kubernetes.owners["group"].quorum.size = 2;
  s.FillCluster();
  const LifePtr pod = s.Create(PodBuilder("pod"));
  s.AwaitTold(pod, "is pending");
  const JobPtr first = s.LastJob();
  pod->pod.labels[std::string(names::kPodGroup)] = "group";
  s.kubernetes.Publish(pod);
  s.AwaitEnd(first);
  s.WhileBerthIsDown([&] {
    pod->pod.labels.clear();
    s.kubernetes.Publish(pod);
  });
  s.Wait(Seconds(30));
  EXPECT_TRUE(pod->exists);
}

TEST(FailedStarts, AJobThatWasRequeuedBeforeItsPodWasBoundIsReplaced) {
  for (const bool restart : {false, true}) {
    Scenario s({.guarded = false, .has_prolog = true, .least_prolog = Seconds(5)});
    const LifePtr pod = s.Create(PodBuilder("pod"));
    s.AwaitTold(pod, "is starting");
    const JobPtr first = s.LastJob();
    restart ? s.WhileBerthIsDown([&] { s.slurm.Requeue(first); }) : s.slurm.Requeue(first);
    s.AwaitBound(pod);
    EXPECT_NE(pod->job, first);
  }
}

}  // namespace
}  // namespace berth::sim
