// What Berth does not ask of Slurm and Kubernetes.

#include <gtest/gtest.h>

#include "scheduler/sim/link.h"
#include "scheduler/sim/scenario.h"

namespace berth::sim {
namespace {

// Holds back the first action of that kind that `cause` leads to, and returns it.
template <typename Action>
Action Intercept(Scenario& s, const std::function<void()>& cause) {
  s.Wait(Seconds(2));
  s.HoldBack<Action>();
  cause();
  s.Await("the action", [&] { return s.Count<Action>() > 0; });
  const auto is_it = [](const core::Action& it) { return std::holds_alternative<Action>(it); };
  return std::get<Action>(*std::ranges::find_if(s.berth.asked, is_it));
}

bool TakesOneCall(Scenario& s, const auto& action) {
  Link link(s.world, /*calls=*/1);
  return calls::Perform(link, action).result.has_value();
}

TEST(Economy, AJobThatWasJustListedIsCompletedWithNoRead) {
  for (const bool is_fresh : {true, false}) {
    Scenario s;
    const LifePtr pod = s.Run(PodBuilder("pod"));
    const auto end = Intercept<core::EndJob>(s, [&] { s.kubernetes.Stop(pod, 0); });
    if (!is_fresh) s.world.last_listed_at -= Seconds(3);
    EXPECT_EQ(TakesOneCall(s, end), is_fresh);
    EXPECT_EQ(pod->job->job.Ended(), is_fresh);
  }
}

TEST(Economy, ABatchJobIsReadFirstSinceItMayHaveBeenRequeued) {
  Scenario s({.guarded = false});
  const LifePtr pod = s.Run(PodBuilder("pod"));
  EXPECT_FALSE(TakesOneCall(s, Intercept<core::EndJob>(s, [&] { s.kubernetes.Stop(pod, 0); })));
}

TEST(Economy, ALostNodeCostsAQueuedPodOneCall) {
  Scenario s;
  s.FillCluster();
  s.AwaitTold(s.Create(PodBuilder("pod")), "is pending");
  EXPECT_TRUE(
      TakesOneCall(s, Intercept<core::ExcludeNodes>(s, [&] { s.kubernetes.CutOffKubelet("n1"); })));
  EXPECT_EQ(s.LastJob()->submission.excluded, "n1");
}

TEST(Economy, LongListsComeEagerlyOnlyWhileTheQueueIsNewOrMoving) {
  Scenario s;
  std::vector<JobPtr> natives;
  for (int node = 0; node < 4; ++node) natives.push_back(s.Sbatch(kNodeSize.cpus, 1));
  // Each takes a tenth of a second.
  s.berth.holds_back = [held = false](const core::Action& action) mutable {
    if (!std::holds_alternative<core::ListJobs>(action)) return false;
    held = !held;
    return held;
  };
  const auto lists_in_eight_seconds = [&] {
    const int before = s.Count<core::ListJobs>();
    s.Wait(Seconds(8));
    return s.Count<core::ListJobs>() - before;
  };
  const auto pods = s.CreateMany(2, PodBuilder("").Cpus(kNodeSize.cpus));
  EXPECT_GE(lists_in_eight_seconds(), 10);
  s.Wait(Seconds(10));
  EXPECT_LE(lists_in_eight_seconds(), 4);
  s.slurm.End(natives[0], JobState::kCompleted);
  s.Await("either to be bound", [&] { return pods[0]->job || pods[1]->job; });
  EXPECT_GE(lists_in_eight_seconds(), 10);
}

TEST(Economy, OneListOfPodsServesAllOfANamespacesOrphans) {
  Scenario s;
  const auto pods = s.CreateMany(4, PodBuilder("").InPool(4000));
  for (const LifePtr& pod : pods) s.AwaitBound(pod);
  s.WhileBerthIsDown([&] {
    for (const LifePtr& pod : pods) {
      s.kubernetes.Stop(pod, 0);
      s.kubernetes.Delete(pod);
    }
    s.Wait(Seconds(5));
  });
  s.AwaitEmpty();
  EXPECT_EQ(s.slurm.history.size(), 4U);
  EXPECT_EQ(s.Count<core::CheckOrphans>(), 1);
}

}  // namespace
}  // namespace berth::sim
