// A pod that was given a final phase, and that its kubelet then shows to be running.

#include <gmock/gmock.h>

#include "scheduler/sim/pod_builder.h"
#include "scheduler/sim/scenario.h"

namespace berth::sim {
namespace {

// Berth has every reason to take it for stopped, so the promises are not held against it.
void PassForStopped(Scenario& s, const LifePtr& pod) {
  pod->running = false;
  pod->pod.stop_reported = true;
  s.kubernetes.SetPhase(pod, PodPhase::kFailed);
  s.Wait(Seconds(1));
}

void RunAgain(Scenario& s, const LifePtr& pod) {
  pod->running = pod->may_be_evicted = true;
  pod->pod.stop_reported = false;
  s.kubernetes.SetPhase(pod, PodPhase::kRunning);
}

TEST(Revival, APodOfAnyKindKeepsItsSeat) {
  Scenario s;
  std::vector<LifePtr> pods = s.RunGang("gang", 2, PodBuilder(""));
  pods.push_back(s.Run(PodBuilder("lone")));
  pods.push_back(s.Run(PodBuilder("pooled").InPool(1000)));
  for (const PodPhase phase : {PodPhase::kFailed, PodPhase::kSucceeded}) {
    for (const LifePtr& pod : pods) s.kubernetes.SetPhase(pod, phase);
    s.Wait(Seconds(100));
    for (const LifePtr& pod : pods) s.kubernetes.SetPhase(pod, PodPhase::kRunning);
    s.Wait(Seconds(300));
  }
  for (const LifePtr& pod : pods) {
    EXPECT_FALSE(pod->job->job.Ended() || pod->pod.deletion_deadline) << pod->pod.name;
  }
  EXPECT_NE(s.Run(PodBuilder("next").InPool(1000))->job, pods.back()->job);

  s.slurm.End(pods[2]->job, JobState::kPreempted);
  s.AwaitGone(pods[2]);
}

TEST(Revival, OneWhoseJobHasEndedMeanwhileIsDeletedUnderADrain) {
  Scenario s;
  const LifePtr pod = s.Run(PodBuilder("pod"));
  PassForStopped(s, pod);
  s.AwaitEnd(pod->job);
  pod->job->freed_unheld = s.timeline.Now();
  pod->uses_whole_grace_period = true;
  RunAgain(s, pod);
  s.Await("a drain", [&] { return s.IsDrained("n1"); });
  s.AwaitEmpty();
}

TEST(Revival, AnOverfullPieceLosesOnlyItsNewestPod) {
  for (const bool berth_is_up : {true, false}) {
    Scenario s;
    const LifePtr marked = s.Run(PodBuilder("marked").InPool(500));
    const LifePtr keeper = s.Run(PodBuilder("keeper").InPool(500));
    PassForStopped(s, marked);
    const LifePtr newest = s.Run(PodBuilder("newest").InPool(500));
    ASSERT_EQ(newest->job, marked->job);
    newest->may_be_evicted = true;
    berth_is_up ? RunAgain(s, marked) : s.WhileBerthIsDown([&] { RunAgain(s, marked); });
    s.AwaitEvent(newest, "has no room for the pod");
    s.WhileBerthIsDown([] {});
    s.AwaitGone(newest);
    s.Await("the node to be resumed", [&] { return !s.IsDrained("n1"); });
    for (const LifePtr& pod : {marked, keeper}) EXPECT_FALSE(pod->pod.deletion_deadline);
  }
}

TEST(Revival, AMemberThatHasBeenReplacedGoesAndItsGangStays) {
  for (const int most_nodes : {2, 1}) {
    for (const bool berth_is_up : {true, false}) {
      Scenario s;
      const PodBuilder shape = PodBuilder("").MaxNodes(most_nodes);
      const auto gang = s.RunGang("gang", 2, shape);
      PassForStopped(s, gang[1]);
      const LifePtr successor = s.Run(PodBuilder(shape).Named("successor").InGang("gang", 1));
      ASSERT_EQ(successor->job, gang[0]->job);
      berth_is_up ? RunAgain(s, gang[1]) : s.WhileBerthIsDown([&] { RunAgain(s, gang[1]); });
      s.AwaitGone(gang[1]);
      s.Wait(Seconds(100));
      for (const LifePtr& pod : {gang[0], successor}) EXPECT_FALSE(pod->pod.deletion_deadline);
    }
  }
}

}  // namespace
}  // namespace berth::sim
