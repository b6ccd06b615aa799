#include <gmock/gmock.h>

#include "scheduler/sim/scenario.h"

namespace berth::sim {
namespace {

TEST(Queueing, AJobKeepsItsPlaceWhileAKubeletRestarts) {
  Scenario s;
  const JobPtr blocker = s.FillCluster();
  const LifePtr pod =
      s.Create(PodBuilder("pod").Annotate("sunk.coreweave.com/required-nodes", "n1"));
  s.AwaitTold(pod, "is pending");
  const JobPtr queued = s.LastJob();
  s.kubernetes.CutOffKubelet("n1");
  s.Wait(Seconds(10));
  s.kubernetes.ReconnectKubelet("n1");
  s.Wait(Seconds(60));
  s.slurm.End(blocker, JobState::kCompleted);
  s.AwaitBound(pod);
  EXPECT_EQ(pod->job, queued);
}

}  // namespace
}  // namespace berth::sim
