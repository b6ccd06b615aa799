// Only a kubelet, a reboot or a loss of power proves that containers have stopped.

#include <gmock/gmock.h>

#include "scheduler/sim/scenario.h"

namespace berth::sim {
namespace {

// A pod that Kubernetes has given up on, while it runs on n1.
LifePtr RunAndLose(Scenario& s, bool deleted) {
  const LifePtr pod = s.Run(PodBuilder("pod"));
  s.kubernetes.CutOffKubelet("n1");
  s.kubernetes.DeclareFailed(pod);
  if (deleted) s.kubernetes.ForceDelete(pod);
  s.AwaitEnd(pod->job);
  return pod;
}

TEST(Stopping, APhaseAloneKeepsTheNodeOutOfServiceUntilTheKubeletIsBack) {
  for (const bool deleted : {false, true}) {
    for (const bool restarts : {false, true}) {
      Scenario s({.min_job_age = Seconds(5)});
      const LifePtr pod = RunAndLose(s, deleted);
      if (restarts) s.WhileBerthIsDown([&] { s.Wait(Seconds(10)); });
      s.Wait(Seconds(900));
      EXPECT_TRUE(s.IsDrained("n1"));
      s.kubernetes.ReconnectKubelet("n1");
      s.Await("n1 to take jobs", [&] { return !s.IsDrained("n1"); });
      EXPECT_FALSE(pod->running);
    }
  }
}

TEST(Stopping, ARebootOrALossOfPowerServesAsWellAsTheKubelet) {
  for (const bool reboots : {false, true}) {
    for (const bool restarts : {false, true}) {
      Scenario s;
      const LifePtr pod = RunAndLose(s, /*deleted=*/true);
      if (restarts) s.WhileBerthIsDown([] {});
      s.Wait(Seconds(60));
      s.kubernetes.Stop(pod, 1);
      SlurmNode& node = s.slurm.nodes.at("n1");
      node.powered_down = !reboots;
      if (reboots) node.booted = s.timeline.ThisSecond();
      s.AwaitEmpty();
    }
  }
}

TEST(Stopping, WithAKubeletInTouchAPhaseAloneKeepsTheJobUntilItsReport) {
  Scenario s;
  const LifePtr pod = s.Run(PodBuilder("pod").Grace(Seconds(20)));
  s.kubernetes.DeclareFailed(pod);
  s.AwaitEnd(pod->job);
  EXPECT_TRUE(pod->pod.stop_reported);
  EXPECT_EQ(s.Count<core::DrainNode>(), 0);
}

TEST(Stopping, ALaterJobWithTheSameIdDoesNotShortenADrain) {
  Site site;
  site.max_job_id = 1;
  site.min_job_age = Seconds(2);
  site.config.grace.over_kill_wait = OverKillWait::kHold;
  Scenario s(site);
  const LifePtr pod = s.Run(PodBuilder("pod").Grace(Seconds(120)));
  pod->uses_whole_grace_period = true;
  s.kubernetes.CutOffKubelet("n1");
  s.Wait(Seconds(2));
  s.kubernetes.ForceDelete(pod);
  s.Await("Slurm to forget the job", [&] { return pod->job->is_forgotten; });
  s.WhileBerthIsDown([] {});
  ASSERT_EQ(s.Run(PodBuilder("later"))->job->job.id, pod->job->job.id);
  s.kubernetes.ReconnectKubelet("n1");
  s.Wait(Seconds(100));
  EXPECT_TRUE(s.IsDrained("n1"));
}

TEST(Stopping, UnderAnOperatorsDrainTheNextLeaderStillKnowsOfALostPod) {
  Scenario s;
  const LifePtr pod = s.Run(PodBuilder("pod"));
  s.slurm.Drain("n1", "maintenance");
  s.kubernetes.CutOffKubelet("n1");
  s.Wait(Seconds(2));
  s.kubernetes.ForceDelete(pod);
  s.Await("the job to end", [&] { return pod->job->job.Ended(); });
  s.WhileBerthIsDown([] {});
  s.Wait(Seconds(60));
  s.slurm.Resume("n1");
  s.Wait(Seconds(60));
  EXPECT_TRUE(s.IsDrained("n1"));
}

}  // namespace
}  // namespace berth::sim
