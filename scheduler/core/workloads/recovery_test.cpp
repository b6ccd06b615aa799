// What was pending when Berth went down is settled as if it had been there.

#include <gmock/gmock.h>

#include "scheduler/sim/scenario.h"

namespace berth::sim {
namespace {

TEST(Recovery, APodWhoseJobWasPreemptedMeanwhileGoes) {
  Scenario s;
  const LifePtr pod = s.Run(PodBuilder("pod").Gpus(1));
  s.WhileBerthIsDown([&] { s.slurm.End(pod->job, JobState::kPreempted); });
  s.AwaitEvent(pod, "SlurmJobPreempted");
  s.AwaitEmpty();
}

TEST(Recovery, ASandboxGoesWithItsParentWhateverItWasDoing) {
  for (const std::uint32_t parents_cpus : {1U, kNodeSize.cpus}) {
    for (const Seconds absence : {Seconds(2), Seconds(60)}) {  // Slurm forgets a job after 5 s.
      Scenario s({.min_job_age = Seconds(5)});
      const JobPtr parent = s.Sbatch(parents_cpus, 1);
      const LifePtr sandbox = s.Create(PodBuilder("sandbox").Following(parent->job.id));
      sandbox->parent = parent;
      s.Wait(Seconds(10));
      s.WhileBerthIsDown([&] {
        s.slurm.End(parent, JobState::kCancelled);
        s.Wait(absence);
      });
      s.AwaitEmpty();
      EXPECT_THAT(sandbox->events, testing::Contains(testing::StartsWith("SlurmParentJobEnded")));
    }
  }
}

TEST(Recovery, ASandboxThatBerthNeverSawGoesIfItsParentOutlivedItsCreation) {
  Scenario s;
  const JobPtr parent = s.Sbatch(1, 1);
  s.WhileBerthIsDown([&] {
    s.Create(PodBuilder("sandbox").Following(parent->job.id))->parent = parent;
    s.Wait(Seconds(2));
    s.slurm.End(parent, JobState::kCompleted);
  });
  s.AwaitEmpty();
  EXPECT_EQ(s.Count<core::SubmitJob>(), 0);
}

TEST(Recovery, APodWhoseQueuedJobWasCancelledGoesEvenIfSlurmIsSlowToAnswer) {
  Scenario s;
  s.FillCluster();
  const LifePtr pod = s.Create(PodBuilder("pod"));
  s.AwaitTold(pod, "is pending");
  s.WhileBerthIsDown([&] {
    s.slurm.End(s.LastJob(), JobState::kCancelled);
    s.world.slurm_down_until = s.timeline.Now() + Seconds(60);
  });
  s.AwaitTold(pod, "Slurm does not answer");
  s.WhileBerthIsDown([] {});
  s.AwaitEvent(pod, "SlurmJobCancelled");
  EXPECT_EQ(s.Count<core::SubmitJob>(), 1);
}

TEST(Recovery, APodWhoseJobBerthItselfGaveBackStays) {
  Scenario s;
  s.FillCluster();
  const LifePtr pod = s.Create(PodBuilder("pod"));
  s.AwaitTold(pod, "is pending");
  s.HoldBack<core::ExplainPod>();
  for (const char* node : kNodeNames) s.kubernetes.CutOffKubelet(node);
  s.AwaitEnd(s.LastJob());
  s.WhileBerthIsDown([&] { s.ReleaseAll(); });
  s.AwaitTold(pod, "0/4 nodes are available");
  EXPECT_TRUE(pod->exists);
}

TEST(Recovery, AStrayPieceIsSweptIfItsPodGoesWhileItsOwnerIsBeingRead) {
  Scenario s;
  s.FillCluster();
  const LifePtr pod = s.Create(PodBuilder("pod").OfReplicaSet("web").InPool(100));
  s.AwaitTold(pod, "is pending");
  const JobPtr first = s.LastJob();
  s.Wait(Seconds(300));
  s.HoldBack<core::ReadOwner>();
  const int reads = s.Count<core::ReadOwner>();
  s.slurm.End(first, JobState::kCancelled);
  const JobPtr stray = s.slurm.Submit(first->submission);
  s.Await("the owner to be read again", [&] { return s.Count<core::ReadOwner>() > reads; });
  s.kubernetes.Delete(pod);
  s.Wait(Seconds(1));
  s.ReleaseAll();
  s.Await("the stray to end", [&] { return stray->job.Ended(); });
}

}  // namespace
}  // namespace berth::sim
