// A pod is bound only once something holds it to its job.

#include <gmock/gmock.h>

#include "scheduler/sim/scenario.h"

namespace berth::sim {
namespace {

PodBuilder Unlimited(const std::string& name) { return PodBuilder(name).Millicpus(100).Limits({}); }

TEST(Confinement, APodThatTheWebhookMissedGetsItsLimitsInOneWrite) {
  Scenario s;
  EXPECT_EQ(s.Run(Unlimited("alone"))->pod.containers[0].limits, (Portion{1000, 64 << 20}));
  EXPECT_EQ(s.Run(Unlimited("pooled").InPool(100))->pod.containers[0].limits.millicpus, 100);
  s.RunGang("gang", 3, Unlimited(""));
  s.Run(PodBuilder("limited").Limits({1000, 64 << 20}));
  s.Run(Unlimited("whole").Annotate("sunk.coreweave.com/exclusive", "none"));
  EXPECT_EQ(s.Count<core::LimitPod>(), 5);
}

TEST(Confinement, APodThatNothingCanConfineHoldsNoJobAndSaysWhy) {
  Scenario s;
  s.Refuse(Write::kResize, "Pod QOS Class may not change");
  const LifePtr pod = s.Create(Unlimited("pod"));
  EXPECT_FALSE(WaitingHelps(s.AwaitTold(pod, "Pod QOS Class may not change").reason));
  s.Wait(Seconds(120));
  EXPECT_TRUE(s.slurm.history.empty());
  EXPECT_LT(s.Count<core::LimitPod>(), 12);
  s.world.refusals.clear();
  s.AwaitBound(pod);
}

TEST(Confinement, OneSettingTurnsItOff) {
  Site site{.agent = true};
  site.config.confines = false;
  Scenario s(site);
  const LifePtr pod = s.Run(Unlimited("pod"));
  EXPECT_EQ(pod->pod.containers[0].limits, Portion());
  EXPECT_TRUE(pod->cores.empty());
}

TEST(Confinement, AGrantBelowThePodsLimitsIsGivenBack) {
  Scenario s;
  s.slurm.job_submit = [](Job& job) { job.per_node.cpus = 1; };
  s.AwaitTold(s.Create(PodBuilder("pod").Limits({2000, 64 << 20})),
              "limits are more than the job holds");
}

TEST(Confinement, APodWhoseLimitIsRaisedGoesUnlessAnEarlierReleaseBoundIt) {
  for (const bool is_older : {false, true}) {
    for (const bool restart : {false, true}) {
      if (is_older && !restart) continue;
      Scenario s;
      const LifePtr pod = s.Run(Unlimited("pod"));
      pod->may_be_evicted = !is_older;
      const auto raise = [&] {
        std::string& mark = pod->pod.annotations[std::string(names::kPlaceholder)];
        if (is_older) mark.erase(mark.find(" confined="));
        pod->pod.containers[0].limits.millicpus = 4000;
        s.kubernetes.Publish(pod);
      };
      restart ? s.WhileBerthIsDown(raise) : raise();
      s.Wait(Seconds(60));
      EXPECT_EQ(pod->exists, is_older);
    }
  }
}

TEST(Confinement, AKillAtBerthsLimitIsExplainedAndOneAtTheUsersIsNot) {
  Scenario s;
  const LifePtr berths = s.Run(Unlimited("berths"));
  const LifePtr users = s.Run(PodBuilder("users").Limits({0, 64 << 20}));
  for (const LifePtr& pod : {users, berths, berths}) {
    pod->pod.memory_kill = std::make_shared<const MemoryKill>(MemoryKill{"main"});
    s.kubernetes.Publish(pod);
  }
  s.Wait(Seconds(3));
  const auto is_the_event =
      testing::ContainsRegex("MemoryLimitReached.* 64Mi .*requests.memory, for example to 128Mi");
  EXPECT_THAT(berths->events, testing::Contains(is_the_event).Times(1));
  EXPECT_THAT(users->events, testing::Not(testing::Contains(is_the_event)));
}

TEST(Confinement, UnderTheAgentEachBindingHasItsJobsCores) {
  Scenario s({.agent = true});
  s.Sbatch(1, 1);
  const LifePtr pod = s.Run(Unlimited("pod"));
  EXPECT_EQ(ReadPodMark(pod->pod)->pinning, (Pinning{{1}, 1, {{"main", 0}}}));
  const std::vector<LifePtr> gang = s.RunGang("gang", 2, PodBuilder("").Cpus(2));
  EXPECT_THAT(gang[0]->cores, testing::ElementsAre(2, 3));
  EXPECT_THAT(gang[1]->cores, testing::ElementsAre(0, 1));
}

TEST(Confinement, WithNoSlurmdAPodWaitsForTheCoresOfOneThatIsStopping) {
  Site site{.agent = true, .external_nodes = 4};
  site.config.nodes.external = true;
  Scenario s(site);
  const LifePtr old = s.Run(PodBuilder("old"));
  old->uses_whole_grace_period = true;
  s.slurm.End(old->job, JobState::kCancelled);
  const LifePtr next = s.Run(PodBuilder("next"));
  EXPECT_EQ(next->cores, old->cores);
  EXPECT_FALSE(old->running);
}

}  // namespace
}  // namespace berth::sim
