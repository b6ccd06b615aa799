// A gang starts whole, whatever competes with it or cuts its start short.

#include <gmock/gmock.h>

#include "scheduler/sim/link.h"
#include "scheduler/sim/scenario.h"

namespace berth::sim {
namespace {

int CountBound(const std::vector<LifePtr>& members) {
  return std::ranges::count_if(members, [](const LifePtr& life) { return life->job != nullptr; });
}

JobPtr AwaitOneJob(Scenario& s, const std::vector<LifePtr>& members) {
  for (const LifePtr& member : members) {
    s.AwaitBound(member);
    EXPECT_EQ(member->job, members[0]->job);
  }
  return members[0]->job;
}

TEST(Turns, TwoGangsWhosePodsArriveMixedRunOneAfterTheOther) {
  Scenario s;
  std::map<std::string, std::vector<LifePtr>> gangs;
  for (int rank = 0; rank < 3; ++rank) {
    for (const std::string name : {"a", "b"}) {
      s.kubernetes.owners[name].quorum.size = 3;
      gangs[name].push_back(s.Create(
          PodBuilder(name + std::to_string(rank)).Cpus(kNodeSize.cpus).InGang(name, rank)));
      s.Wait(Seconds(1));
    }
  }
  const JobPtr first = AwaitOneJob(s, gangs["a"]);
  s.Wait(Seconds(60));
  EXPECT_EQ(CountBound(gangs["b"]), 0);

  for (const LifePtr& member : gangs["a"]) s.kubernetes.Delete(member);
  EXPECT_NE(AwaitOneJob(s, gangs["b"]), first);
  EXPECT_EQ(s.slurm.history.size(), 2U);
}

TEST(Turns, ARetryAfterItsJobWasCancelledGetsANewOne) {
  Scenario s;
  const auto members = s.RunGang("train", 2, PodBuilder(""));
  s.slurm.End(members[0]->job, JobState::kCancelled);
  for (const LifePtr& member : members) s.AwaitGone(member);
  EXPECT_NE(AwaitOneJob(s, s.CreateGang("train", 2, PodBuilder(""))), members[0]->job);
  EXPECT_EQ(s.slurm.history.size(), 2U);
}

TEST(Turns, ARestartBetweenAnyTwoBindingsCompletesTheGangOnItsJob) {
  for (int bound = 1; bound < 3; ++bound) {
    Scenario s;
    s.HoldBack<core::BindPod>();
    const auto members = s.CreateGang("halfway", 3, PodBuilder(""));
    s.Await("every Binding", [&] { return s.Count<core::BindPod>() == 3; });
    s.WhileBerthIsDown([&] {
      Link link(s.world, bound, s.LastJob());
      for (const core::Action& action : s.berth.asked) {
        if (const auto* binding = std::get_if<core::BindPod>(&action))
          calls::Perform(link, *binding);
      }
      EXPECT_EQ(CountBound(members), bound);
      s.ReleaseAll();
    });
    AwaitOneJob(s, members);
    EXPECT_EQ(s.slurm.history.size(), 1U);
  }
}

}  // namespace
}  // namespace berth::sim
