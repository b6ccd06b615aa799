// Long grace periods, and pods that are replaced ahead of their time limits.

#include <gmock/gmock.h>

#include "scheduler/sim/scenario.h"

namespace berth::sim {
namespace {

using enum OverKillWait;

Site Allowing(OverKillWait choice, bool guarded = true) {
  Site site{.guarded = guarded};
  site.config.grace.over_kill_wait = choice;
  return site;
}

LifePtr RunServer(Scenario& s, PodBuilder shape = PodBuilder("server")) {
  const LifePtr pod = s.Run(shape.Grace(Seconds(120)));
  pod->uses_whole_grace_period = true;
  return pod;
}

Seconds TimeGivenTo(Scenario& s, const LifePtr& pod) {
  s.AwaitGone(pod);
  return std::chrono::round<Seconds>(*pod->stopped_at - *pod->told_to_stop_at);
}

TEST(LongGrace, ARolloutGetsAllOfIt) {
  for (const OverKillWait choice : {kShorten, kHold}) {
    Scenario s(Allowing(choice));
    const LifePtr pod = RunServer(s);
    s.kubernetes.Delete(pod);
    EXPECT_EQ(TimeGivenTo(s, pod), Seconds(120));
    s.AwaitEmpty();
    EXPECT_EQ(pod->job->job.state, JobState::kCompleted);
    EXPECT_EQ(s.Count<core::DrainNode>(), 0);
  }
}

TEST(LongGrace, WithoutNoticeThePodGetsWhatCanBeHeldAndNoNodeIsDrained) {
  const std::tuple<OverKillWait, bool, int> cases[] = {
      {kShorten, true, 24}, {kShorten, false, 24}, {kHold, true, 120}, {kHold, false, 24}};
  for (const auto& [choice, guarded, seconds] : cases) {
    Scenario s(Allowing(choice, guarded));
    const LifePtr pod = RunServer(s);
    s.slurm.End(pod->job, JobState::kPreempted);
    EXPECT_EQ(TimeGivenTo(s, pod), Seconds(seconds));
    s.AwaitEmpty();
    EXPECT_EQ(s.Count<core::DrainNode>(), 0);
    if (seconds == 24) s.AwaitEvent(pod, "leaves the pod 24 s of its grace period of 120");
    if (choice == kHold && !guarded) s.AwaitEvent(pod, "hold needs allocation placeholders");
  }
}

TEST(LongGrace, AProfileChoosesForItsOwnPods) {
  Site site;
  site.config.profiles["serving"] = {.name = "serving", .grace = {kHold}};
  Scenario s(site);
  s.AwaitTold(s.Create(PodBuilder("other").Grace(Seconds(120))), "shorten or hold");
  const LifePtr pod = RunServer(s, PodBuilder("server").Label(names::kProfile, "serving"));
  s.slurm.End(pod->job, JobState::kPreempted);
  EXPECT_EQ(TimeGivenTo(s, pod), Seconds(120));
}

TEST(LongGrace, AHoldOutlastsARestart) {
  Scenario s(Allowing(kHold));
  const LifePtr pod = RunServer(s);
  s.slurm.End(pod->job, JobState::kPreempted);
  s.Wait(Seconds(40));
  s.WhileBerthIsDown([&] { s.Wait(Seconds(10)); });
  EXPECT_EQ(TimeGivenTo(s, pod), Seconds(120));
  EXPECT_EQ(s.Count<core::DrainNode>(), 0);
}

TEST(LongGrace, AHoldForAPodThatWillNotGoEndsInADrainAtTheMaximum) {
  Site site = Allowing(kHold);
  site.config.grace.max = Seconds(200);
  Scenario s(site);
  const LifePtr pod = RunServer(s);
  s.Refuse(Write::kDelete, "no");
  s.slurm.End(pod->job, JobState::kPreempted);
  s.Wait(Seconds(200));
  EXPECT_FALSE(s.IsDrained("n1"));
  s.Wait(Seconds(10));
  EXPECT_TRUE(s.IsDrained("n1"));
}

TEST(LongGrace, ARolloutThatSlurmInterruptsCannotBeShortenedSoTheNodeIsDrained) {
  Scenario s(Allowing(kShorten, /*guarded=*/false));
  const LifePtr pod = RunServer(s);
  s.kubernetes.Delete(pod);
  s.slurm.End(pod->job, JobState::kPreempted);
  s.AwaitEnd(pod->job);
  EXPECT_TRUE(pod->running && s.IsDrained("n1"));
  s.AwaitEmpty();
}

TEST(LongGrace, APodForceDeletedWhileBerthIsAwayKeepsItsNodeForAllOfIt) {
  for (const bool guarded : {true, false}) {
    Scenario s(Allowing(kShorten, guarded));
    const LifePtr pod = RunServer(s);
    s.WhileBerthIsDown([&] {
      s.kubernetes.Delete(pod);
      s.kubernetes.Remove(pod);
      s.slurm.End(pod->job, JobState::kPreempted);
    });
    s.Await("the pod to stop", [&] {
      EXPECT_TRUE(pod->job->held.contains("n1") || s.IsDrained("n1"));
      return !pod->running || testing::Test::HasFailure();
    });
    s.AwaitEmpty();
  }
}

TEST(LongGrace, NoticeStartsItEarly) {
  const std::tuple<OverKillWait, int, int> cases[] = {
      {kShorten, 300, 120}, {kShorten, 40, 63}, {kHold, 40, 120}};
  for (const auto& [choice, grace_time, at_least] : cases) {
    Scenario s(Allowing(choice));
    const LifePtr pod = RunServer(s);
    s.slurm.GiveNotice(pod->job, Seconds(grace_time));
    const Time end = *pod->job->job.end;
    EXPECT_GE(TimeGivenTo(s, pod), Seconds(at_least));
    EXPECT_LT(*pod->told_to_stop_at, end);
    EXPECT_GT(*pod->stopped_at, end);
    EXPECT_EQ(s.Count<core::DrainNode>(), 0);
  }
}

TEST(LongGrace, ATimeLimitIsNoticeButLeavesThePodHalfOfItsTime) {
  for (const auto& [minutes, ran, given] : {std::tuple(5, 204, 120), std::tuple(1, 30, 54)}) {
    Scenario s(Allowing(kShorten));
    const LifePtr pod = RunServer(s, PodBuilder("server").Minutes(minutes));
    EXPECT_EQ(TimeGivenTo(s, pod), Seconds(given));
    EXPECT_EQ(std::chrono::round<Seconds>(*pod->told_to_stop_at - *pod->job->job.start),
              Seconds(ran));
  }
}

class Replacing : public testing::Test {
 protected:
  static PodBuilder Replica() {
    return PodBuilder("").OfReplicaSet("web").Minutes(4).ReplacedBeforeTimeLimit();
  }

  // Plays the controller for that long, and returns the fewest Ready pods that it had. A
  // StatefulSet makes a new pod only once the old one is gone.
  static int Serve(Scenario& s, const PodBuilder& shape, int replicas, Seconds length,
                   bool stateful = false) {
    int fewest = replicas;
    for (const Time end = s.timeline.Now() + length; s.timeline.Now() < end;
         s.Wait(Duration(200))) {
      const auto existing = stateful ? s.kubernetes.pods.size() : s.kubernetes.PodsOf("web").size();
      s.CreateMany(replicas - static_cast<int>(existing), shape);
      fewest = std::min(fewest, s.kubernetes.CountReady("web"));
    }
    return fewest;
  }

  static std::vector<LifePtr> Start(Scenario& s, const PodBuilder& shape, int replicas) {
    const std::vector<LifePtr> pods = s.CreateMany(replicas, shape);
    s.Await("the pods to be Ready", [&] { return s.kubernetes.CountReady("web") == replicas; });
    return pods;
  }
};

TEST_F(Replacing, WithoutTheAnnotationAllEndAtOnceAndTheWarningNamesIt) {
  Scenario s;
  const PodBuilder shape = PodBuilder("").OfReplicaSet("web").Minutes(4);
  const LifePtr first = Start(s, shape, 2).front();
  EXPECT_EQ(Serve(s, shape, 2, Seconds(300)), 0);
  s.AwaitEvent(first, "berth.slurm/before-time-limit: replace");
}

TEST_F(Replacing, OneGoesAtATimeThroughSeveralLimitsAndRestarts) {
  const PodBuilder shapes[] = {Replica(), Replica().InPool(250), Replica().Gpus(1),
                               Replica().InPodGroup("group")};
  for (const PodBuilder& shape : shapes) {
    for (const bool stateful : {false, true}) {
      Scenario s;
      s.kubernetes.owners["group"].quorum.size = 2;
      Start(s, shape, 3);
      for (int round = 0; round < 5; ++round) {
        EXPECT_EQ(Serve(s, shape, 3, Seconds(round == 0 ? 122 : 150), stateful), 2);
        s.WhileBerthIsDown([] {});
      }
      EXPECT_GE(s.Count<core::ReplacePod>(), 12);
      EXPECT_EQ(s.Count<core::EvictPod>(), 0);
    }
  }
}

TEST_F(Replacing, ItStartsNoSoonerThanThePodsNeed) {
  Site site;
  site.config.scheduler.replacement_time = Seconds(20);
  Scenario s(site);
  const auto pods = Start(s, Replica(), 2);
  Serve(s, Replica(), 2, Seconds(240));
  const Time first = std::min(*pods[0]->told_to_stop_at, *pods[1]->told_to_stop_at);
  EXPECT_EQ(std::chrono::round<Seconds>(first - *pods[0]->job->job.start),
            Seconds(240 - 2 * 20 - 10));
}

TEST_F(Replacing, ABudgetThatAllowsNoneIsReportedAndTheLimitStillEndsThePod) {
  Scenario s;
  s.kubernetes.budgets["web"] = 1;
  const LifePtr pod = Start(s, Replica(), 1).front();
  s.AwaitEvent(pod, "could not evict the pod to have it replaced: it would violate");
  s.AwaitEvent(pod, "SlurmJobTimedOut");
}

TEST_F(Replacing, AReplacementThatIsNeverReadyHoldsUpOnlyTheLastReadyPod) {
  Site site;
  site.config.scheduler.replacement_time = Seconds(30);
  Scenario s(site);
  Start(s, Replica(), 3);
  s.Await("the first to go", [&] { return s.kubernetes.CountReady("web") == 2; });
  s.CreateMany(1, Replica()).front()->never_ready = true;
  s.Wait(Seconds(25));
  EXPECT_EQ(s.kubernetes.CountReady("web"), 2);
  s.Wait(Seconds(70));
  EXPECT_EQ(s.kubernetes.CountReady("web"), 1);
}

TEST_F(Replacing, AGangOfAFixedSizeGoesWholeAndComesBackOnANewJob) {
  Scenario s;
  const PodBuilder shape = PodBuilder("").Minutes(4).ReplacedBeforeTimeLimit();
  const auto old = s.RunGang("gang", 2, shape);
  s.Await("one to be evicted", [&] { return old[0]->pod.Ending() || old[1]->pod.Ending(); });
  const auto renewed = s.RunGang("gang", 2, shape);
  EXPECT_EQ(old[0]->job->job.state, JobState::kCompleted);
  EXPECT_NE(renewed[0]->job, old[0]->job);
  EXPECT_EQ(renewed[0]->job, renewed[1]->job);
}

class Moving : public Replacing {
 protected:
  static PodBuilder Lasting() {
    return PodBuilder("").OfReplicaSet("web").ReplacedBeforeTimeLimit();
  }

  std::vector<std::string> Nodes() const {
    std::vector<std::string> nodes;
    for (const LifePtr& life : s_.kubernetes.PodsOf("web")) nodes.push_back(life->pod.node_name);
    return nodes;
  }

  Scenario s_;
};

TEST_F(Moving, AfterADrainReplicasGoOneAtATimeAndOtherPodsAreTold) {
  const LifePtr other = s_.Run(PodBuilder("other"));
  const LifePtr first = Start(s_, Lasting(), 3).front();
  ASSERT_THAT(Nodes(), testing::Each("n1"));
  s_.slurm.Drain("n1", "bad fan");
  EXPECT_EQ(Serve(s_, Lasting(), 3, Seconds(120)), 2);
  EXPECT_THAT(Nodes(), testing::Each("n2"));
  s_.AwaitEvent(first, "ReplacedForMaintenance: Slurm node n1");
  s_.AwaitEvent(other, "SlurmMaintenanceWarning: Slurm node n1 is being drained (bad fan)");
  EXPECT_THAT(other->events, testing::SizeIs(2));
  EXPECT_TRUE(other->running);
}

TEST_F(Moving, InAReservationPooledReplicasGoWithinTheirBudget) {
  const PodBuilder shape = Lasting().InPool(250);
  s_.kubernetes.budgets["web"] = 2;
  Start(s_, shape, 2);
  s_.slurm.Reserve({"n1"}, s_.timeline.Now(), s_.timeline.Now() + Seconds(3600));
  EXPECT_EQ(Serve(s_, shape, 2, Seconds(60)), 2);
  s_.kubernetes.budgets["web"] = 1;
  EXPECT_EQ(Serve(s_, shape, 2, Seconds(120)), 1);
  EXPECT_THAT(Nodes(), testing::Each("n2"));
}

TEST_F(Moving, APodStaysWhileItHasNowhereToGo) {
  Start(s_, Lasting(), 1);
  for (const char* node : kNodeNames) s_.slurm.Drain(node, "upgrade");
  EXPECT_EQ(Serve(s_, Lasting(), 1, Seconds(120)), 1);
  s_.slurm.Resume("n3");
  Serve(s_, Lasting(), 1, Seconds(120));
  EXPECT_THAT(Nodes(), testing::ElementsAre("n3"));
}

TEST_F(Moving, APodThatStartsOnANodeJustResumedIsLeftAlone) {
  s_.slurm.Drain("n1", "bad fan");
  s_.Wait(Seconds(10));
  s_.HoldBack<core::ReadCluster>();
  s_.slurm.Resume("n1");
  const LifePtr pod = Start(s_, Lasting(), 1).front();
  ASSERT_THAT(Nodes(), testing::ElementsAre("n1"));
  s_.ReleaseAll();
  EXPECT_EQ(Serve(s_, Lasting(), 1, Seconds(30)), 1);
  EXPECT_THAT(pod->events, testing::Each(testing::Not(testing::HasSubstr("Maintenance"))));
}

TEST_F(Moving, ACordonThatIsSyncedMovesNothing) {
  Scenario s({.config = {.nodes = {.sync_cordon = true}}});
  Start(s, Lasting(), 1);
  s.kubernetes.SetCordon("n1", true);
  EXPECT_EQ(Serve(s, Lasting(), 1, Seconds(120)), 1);
  EXPECT_TRUE(s.IsDrained("n1"));
}

TEST_F(Moving, AJobsGangStartsAnewAsAWhole) {
  const auto gang = s_.RunGang("gang", 2, PodBuilder("").ReplacedBeforeTimeLimit());
  s_.slurm.Drain("n2", "bad fan");
  for (const LifePtr& member : gang) s_.AwaitEvent(member, "ReplacedForMaintenance");
  s_.AwaitEnd(gang[0]->job);
  EXPECT_EQ(gang[0]->job->job.state, JobState::kCompleted);
}

}  // namespace
}  // namespace berth::sim
