// `prefer` is a wish, whatever Slurm makes of it.

#include <gmock/gmock.h>

#include "scheduler/sim/scenario.h"

namespace berth::sim {
namespace {

PodBuilder Wishing() { return PodBuilder("pod").Annotate("sunk.coreweave.com/prefer", "east"); }

TEST(Wishes, OneThatSlurmRefusesIsDroppedForEveryKindOfWorkload) {
  Scenario s;
  s.slurm.refusal = [](const JobRequest& request, bool) {
    return request.prefer.empty() ? "" : "Requested node configuration is not available";
  };
  s.AwaitEvent(s.Run(Wishing()), "prefer \"east\" is ignored");
  EXPECT_EQ(s.Run(Wishing().Named("a").InPool(100))->job,
            s.Run(Wishing().Named("b").InPool(100))->job);

  // The gang's terms still have it, so that a new member agrees with them.
  const auto gang = s.RunGang("gang", 2, Wishing());
  s.kubernetes.Delete(gang[1]);
  EXPECT_EQ(s.Run(Wishing().Named("new").InGang("gang", 1))->job, gang[0]->job);
}

TEST(Wishes, AQueuedJobIsNotHeldForOne) {
  Scenario s;
  const JobPtr blocker = s.FillCluster();
  const LifePtr pod = s.Create(Wishing());
  s.AwaitTold(pod, "is pending");
  s.slurm.limit = [&](const Job& job) {
    return s.slurm.Find(job.id)->submission.request.prefer.empty() ? "" : "BadConstraints";
  };
  s.slurm.End(blocker, JobState::kCompleted);
  s.AwaitBound(pod);
  EXPECT_EQ(pod->job->submission.request.prefer, "");
}

TEST(Wishes, AnyOtherRefusalKeepsIt) {
  Scenario s;
  s.slurm.refusal = [](const JobRequest&, bool) { return "Invalid feature specification"; };
  s.AwaitTold(s.Create(Wishing()), "prefer \"east\"");
}

}  // namespace
}  // namespace berth::sim
