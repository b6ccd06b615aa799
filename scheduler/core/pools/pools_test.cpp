#include <gtest/gtest.h>

#include <set>

#include "scheduler/sim/scenario.h"

namespace berth::sim {
namespace {

using Lives = std::vector<LifePtr>;

PodBuilder Sandbox(std::int64_t millicpus = 250) { return PodBuilder("").InPool(millicpus); }

Lives RunMany(Scenario& s, int count, const PodBuilder& shape) {
  const Lives pods = s.CreateMany(count, shape);
  for (const LifePtr& pod : pods) s.AwaitBound(pod);
  return pods;
}

LifePtr RunOne(Scenario& s, const PodBuilder& shape) { return RunMany(s, 1, shape).front(); }

void Finish(Scenario& s, const Lives& pods) {
  for (const LifePtr& pod : pods) {
    s.kubernetes.Stop(pod, 0);
    s.kubernetes.Delete(pod);
  }
  for (const LifePtr& pod : pods) s.AwaitGone(pod);
}

std::vector<std::uint32_t> CpusOfRunningJobs(const Scenario& s) {
  std::vector<std::uint32_t> cpus;
  for (const JobPtr& job : s.slurm.history) {
    if (job->job.state == JobState::kRunning) cpus.push_back(job->job.per_node.cpus);
  }
  return cpus;
}

void LimitRunningJobs(Scenario& s, std::size_t most) {
  s.slurm.limit = [&s, most](const Job&) {
    return CpusOfRunningJobs(s).size() < most ? "" : "AssocMaxJobsLimit";
  };
}

int CountReports(const Scenario& s, std::string_view what) {
  return std::ranges::count_if(s.berth.asked, [&](const core::Action& action) {
    const auto* report = std::get_if<core::Report>(&action);
    return report != nullptr && report->what == what;
  });
}

TEST(Pools, StartWithOneCpuAndGrowInLargerSteps) {
  Scenario s;
  for (int i = 0; i < 13; ++i) RunOne(s, Sandbox());
  EXPECT_EQ(CpusOfRunningJobs(s), (std::vector{1U, 2U, 4U}));
  EXPECT_EQ(s.slurm.history.size(), 3U);
}

TEST(Pools, ASeatedPodCostsNoCallToSlurm) {
  Scenario s;
  const LifePtr first = RunOne(s, Sandbox());
  s.Wait(Seconds(1));
  const int reads = s.Count<core::ReadJob>();
  EXPECT_EQ(RunOne(s, Sandbox())->job, first->job);
  EXPECT_EQ(s.Count<core::SubmitJob>(), 1);
  EXPECT_EQ(s.Count<core::ReadJob>(), reads);
}

TEST(Pools, PackByMemoryToo) {
  Scenario s;
  RunMany(s, 8, Sandbox(10).Mebibytes(3000));
  for (const JobPtr& job : s.slurm.history) EXPECT_LE(job->job.per_node.memory_mib, 6000U);
}

TEST(Pools, OnlyEqualSettingsShareAJob) {
  Scenario s;
  s.world.users[{"0"}] = {0, 0, {7}};
  s.kubernetes.PublishNamespace({"other", {}, {{"berth.slurm/users", "root"}}});
  std::set<JobPtr> jobs{s.Run(Sandbox().Named("elsewhere").In("other"))->job};
  for (const PodBuilder& shape :
       {Sandbox(), Sandbox().User(7), Sandbox().Account("research"), Sandbox().Minutes(5),
        Sandbox().Annotate("sunk.coreweave.com/qos", "urgent"),
        Sandbox().Annotate("sunk.coreweave.com/group-id", "7"),
        Sandbox().Annotate("sunk.coreweave.com/comment", "mine")}) {
    const Lives pair = RunMany(s, 2, shape);
    EXPECT_EQ(pair[0]->job, pair[1]->job);
    EXPECT_TRUE(jobs.insert(pair[0]->job).second);
  }
}

TEST(Pools, TheFullestPieceComesFirst) {
  Scenario s;
  Lives pods;
  for (int i = 0; i < 11; ++i) pods.push_back(RunOne(s, Sandbox()));
  Finish(s, {pods[0], pods[1]});
  EXPECT_EQ(RunOne(s, Sandbox())->job, pods.back()->job);
  EXPECT_EQ(RunOne(s, Sandbox())->job, pods[2]->job);
}

TEST(Pools, TakeSmallerPiecesWhereOnlyThoseAreFree) {
  Scenario s;
  s.Sbatch(3, 4);
  s.Wait(Seconds(2));
  RunMany(s, 16, Sandbox());
  EXPECT_EQ(s.slurm.history.size(), 5U);
}

TEST(Pools, HalveAPieceThatALimitKeepsOrRejects) {
  for (const bool rejects : {false, true}) {
    Scenario s;
    const auto judge = [](std::uint32_t cpus) { return cpus > 1 ? "QOSMaxCpuPerJobLimit" : ""; };
    if (rejects) {
      s.slurm.refusal = [&](const JobRequest& request, bool) { return judge(request.cpus); };
    } else {
      s.slurm.limit = [&](const Job& job) { return judge(job.per_node.cpus); };
    }
    RunMany(s, 24, Sandbox());
    EXPECT_EQ(CpusOfRunningJobs(s), std::vector(6, 1U));
    EXPECT_LE(s.Count<core::SubmitJob>(), 6 + 2);
  }
}

TEST(Pools, APieceIsNoLargerThanItsKubeletHasRoomFor) {
  Scenario s;
  for (auto& [name, node] : s.kubernetes.nodes) {
    node.allocatable["pods"] = Quantity::Whole(8);
    s.kubernetes.PublishNode(name);
  }
  RunMany(s, 32, Sandbox());
  for (const std::uint32_t cpus : CpusOfRunningJobs(s)) EXPECT_LE(cpus, 2U);
  EXPECT_EQ(CpusOfRunningJobs(s).size(), s.slurm.history.size());
}

TEST(Pools, ABacklogKeepsOneJobInTheQueueAndTakesSeatsInOrder) {
  Scenario s;
  LimitRunningJobs(s, 1);
  const Lives seated = RunMany(s, 4, Sandbox());
  const Lives waiting = s.CreateMany(20, Sandbox());
  s.AwaitTold(waiting[0], "is pending (AssocMaxJobsLimit)");
  EXPECT_EQ(s.AwaitTold(waiting[19], "next Slurm job is pending (AssocMaxJobsLimit)").reason.cause,
            Cause::kNoSeatInPool);
  for (int i = 0; i < 4; ++i) {
    Finish(s, {seated[i]});
    s.AwaitBound(waiting[i]);
    EXPECT_EQ(waiting[i + 1]->job, nullptr);
  }
  Finish(s, {waiting[4]});
  s.AwaitTold(waiting[5], "Slurm job 2 is pending");
  EXPECT_EQ(s.slurm.history.size(), 2U);
}

TEST(Pools, APodThatCannotRunHoldsUpNoOther) {
  Scenario s;
  Pod picky = Sandbox().Named("picky");
  picky.node_selector = {{"disk", "none"}};
  Pod unmounted = Sandbox().Named("unmounted");
  unmounted.volume_claims = {"absent"};
  Pod lone = Sandbox().Named("lone");
  lone.host_ports = {{"", "TCP", 80}};
  const Lives stuck{s.Create(picky), s.Create(unmounted)};
  RunMany(s, 6, Sandbox());
  s.Run(lone);
  for (const LifePtr& pod : stuck) s.AwaitTold(pod, "0/4 nodes are available");
}

TEST(Pools, FiltersApplyToEachSeat) {
  Scenario s;
  std::set<std::string> nodes;
  for (const char* name : {"a", "b", "c"}) {
    Pod pod = Sandbox().Named(name);
    pod.host_ports = {{"", "TCP", 80}};
    nodes.insert(s.Run(pod)->pod.node_name);
  }
  EXPECT_EQ(nodes.size(), 3U);
}

TEST(Pools, ARejectedPoolTellsEveryPodAndMakesFewJobs) {
  Scenario s;
  s.slurm.refusal = [](const JobRequest&, bool) { return "Invalid account"; };
  const Lives pods = s.CreateMany(50, Sandbox());
  for (const LifePtr& pod : pods) s.AwaitTold(pod, "Invalid account");
  s.Wait(Seconds(300));
  EXPECT_LE(s.slurm.refused_submissions, 5);
  s.slurm.refusal = nullptr;
  for (const LifePtr& pod : pods) s.AwaitBound(pod);
}

TEST(Pools, AnEmptyPieceGoesAfterItsTimeoutOrWhenAJobWaits) {
  Scenario s;
  LifePtr pod = RunOne(s, Sandbox());
  Finish(s, {pod});
  s.Wait(Seconds(28));
  EXPECT_FALSE(pod->job->job.Ended());
  s.Wait(Seconds(3));
  EXPECT_EQ(pod->job->job.state, JobState::kCompleted);
  s.AwaitEmpty();

  pod = RunOne(s, Sandbox());
  Finish(s, {pod});
  const Time emptied = s.timeline.Now();
  s.FillCluster();
  EXPECT_LT(s.timeline.Now(), emptied + Seconds(5));
}

TEST(Pools, AProfileMakesItsPodsPoolWithinItsLimits) {
  Site site;
  site.config.profiles["small"] = {.name = "small", .pools = true, .pool = {2, Seconds(5)}};
  Scenario s(site);
  Lives pods;
  for (int i = 0; i < 7; ++i) {
    Pod pod = PodBuilder(std::to_string(i));
    pod.labels[std::string(names::kProfile)] = "small";
    pods.push_back(s.Run(pod));
  }
  EXPECT_EQ(CpusOfRunningJobs(s), (std::vector{1U, 2U, 2U, 2U}));
  Finish(s, pods);
  s.Wait(Seconds(6));
  EXPECT_TRUE(CpusOfRunningJobs(s).empty());
}

TEST(Pools, ATrickleDoesNotKeepALargePiece) {
  Scenario s;
  Lives pods = RunMany(s, 20, Sandbox());
  LifePtr last = pods.back();
  const JobPtr large = last->job;
  ASSERT_EQ(large->job.per_node.cpus, 4U);
  pods.pop_back();
  Finish(s, pods);
  s.AwaitEnd(pods.front()->job);
  for (int round = 0; round < 4; ++round) {
    Finish(s, {std::exchange(last, RunOne(s, Sandbox()))});
    s.Wait(Seconds(15));
  }
  EXPECT_TRUE(large->job.Ended());
  EXPECT_EQ(CpusOfRunningJobs(s), std::vector{1U});
}

TEST(Pools, ARetiredPieceServesWhereSlurmHasNoOther) {
  Scenario s;
  Lives pods = RunMany(s, 20, Sandbox());
  const JobPtr large = pods.back()->job;
  pods.pop_back();
  Finish(s, pods);
  s.Wait(Seconds(60));
  LimitRunningJobs(s, 1);
  for (const LifePtr& pod : RunMany(s, 3, Sandbox())) EXPECT_EQ(pod->job, large);
}

TEST(Pools, PodsThatComeSlowlyAndStayDoNotEachGetAPiece) {
  Scenario s;
  for (int i = 0; i < 40; ++i) {
    RunOne(s, Sandbox(100));
    s.Wait(Seconds(60));
  }
  EXPECT_LE(s.slurm.history.size(), 5U);
}

TEST(Pools, APodIsSeatedOnlyWhereItsTimeIsLeftAndIsHeldToIt) {
  Scenario s;
  const LifePtr first = RunOne(s, Sandbox().Minutes(10));
  const LifePtr brief = RunOne(s, Sandbox().Minutes(1));
  EXPECT_EQ(brief->job, first->job);
  EXPECT_NE(RunOne(s, Sandbox().Minutes(21))->job, first->job);
  s.WhileBerthIsDown([] {});
  s.AwaitEvent(brief, "reached its time limit of 1 minutes");
  s.AwaitEvent(first, "SlurmTimeLimitWarning");
  EXPECT_TRUE(first->running);
  s.AwaitGone(first);
  EXPECT_FALSE(first->job->job.Ended());
}

TEST(Pools, AskForNoMoreTimeThanSlurmAllows) {
  Scenario s;
  s.slurm.refusal = [](const JobRequest& request, bool) {
    return request.time_limit_minutes > 70U ? "QOSMaxWallDurationPerJobLimit" : "";
  };
  const Lives pods = RunMany(s, 4, Sandbox().Minutes(60));
  EXPECT_EQ(pods[0]->job, pods[3]->job);
  RunMany(s, 2, Sandbox().Minutes(70));
}

TEST(Pools, APodWithNoLimitIsNotSeatedOnAJobThatIsMostlyOver) {
  Scenario s;
  const LifePtr first = RunOne(s, Sandbox());
  first->job->job.end = *first->job->job.start + Seconds(400);
  s.Wait(Seconds(190));
  EXPECT_EQ(RunOne(s, Sandbox())->job, first->job);
  s.Wait(Seconds(20));
  EXPECT_NE(RunOne(s, Sandbox())->job, first->job);
}

TEST(Pools, AllPodsGoWithTheirJob) {
  Scenario s;
  const Lives pods = RunMany(s, 4, Sandbox());
  s.slurm.End(pods[0]->job, JobState::kPreempted);
  for (const LifePtr& pod : pods) s.AwaitEvent(pod, "PREEMPTED");
  s.AwaitEmpty();
}

TEST(Pools, APieceThatShrinksLosesItsNewestPods) {
  Scenario s;
  const Lives pods = RunMany(s, 2, Sandbox());
  s.Wait(Seconds(2));  // A pod's mark keeps whole seconds.
  const LifePtr newest = s.Run(Sandbox().Named("newest"));
  ASSERT_EQ(newest->job, pods[0]->job);
  newest->may_be_evicted = true;
  newest->job->job.per_node.memory_mib = 128;
  s.AwaitEvent(newest, "SlurmJobShrunk");
  s.AwaitGone(newest);
  for (const LifePtr& pod : pods) EXPECT_FALSE(pod->pod.deletion_deadline);
}

TEST(Pools, AForceDeletedPodKeepsItsSeatUntilItHasStopped) {
  for (const bool restart : {false, true}) {
    Scenario s;
    LimitRunningJobs(s, 1);
    const Lives pods = RunMany(s, 4, Sandbox());
    const LifePtr next = s.CreateMany(1, Sandbox()).front();
    s.AwaitTold(next, "pending");
    const auto force = [&] { s.kubernetes.ForceDelete(pods[0]); };
    restart ? s.WhileBerthIsDown(force) : force();
    s.Wait(Seconds(18));
    EXPECT_EQ(next->job, nullptr);
    s.Wait(Seconds(5));
    EXPECT_EQ(next->job, pods[1]->job);
    EXPECT_EQ(s.slurm.history.size(), 2U);
  }
}

TEST(Pools, OnePodsFailureOrResizeIsItsOwn) {
  Scenario s;
  const Lives pods = RunMany(s, 3, Sandbox());
  s.kubernetes.Stop(pods[0], 3);
  pods[1]->may_be_evicted = true;
  pods[1]->pod.requests["cpu"] = {300};
  s.kubernetes.Publish(pods[1]);
  s.AwaitEvent(pods[1], "resized beyond its seat");
  s.AwaitGone(pods[1]);
  EXPECT_TRUE(pods[2]->running);
  Finish(s, {pods[2]});
  s.AwaitEnd(pods[2]->job);
  EXPECT_EQ(pods[2]->job->job.state, JobState::kCompleted);
  EXPECT_EQ(CountReports(s, "pooled pod ended"), 3);
}

TEST(Pools, SandboxesPoolOnTheirParentsNodesAndEndWithIt) {
  Scenario s;
  s.Sbatch(3, 1);
  const JobPtr parent = s.Sbatch(2, 1);
  s.Wait(Seconds(2));  // Until Berth has listed the parent, pods may pass each other.
  const Lives pods = s.CreateMany(10, Sandbox().Following(parent->job.id));
  for (const LifePtr& pod : pods) pod->parent = parent;
  for (int i = 0; i < 8; ++i) s.AwaitBound(pods[i]);
  for (int i = 0; i < 8; ++i) EXPECT_EQ(pods[i]->pod.node_name, "n2");
  s.AwaitTold(pods[9], "Waiting for a seat");
  s.slurm.End(parent, JobState::kCompleted);
  for (const LifePtr& pod : pods) s.AwaitEvent(pod, "SlurmParentJobEnded");
}

TEST(Pools, GangsAndPodsWithExactGpusGetTheirOwnJobWithAWarning) {
  Scenario s({.dra = true});
  s.AwaitEvent(RunOne(s, Sandbox().Gpus(1)), "cannot join a pool, since it has GPUs");
  s.AwaitEvent(s.RunGang("gang", 2, Sandbox())[0], "since it is in a gang");
}

TEST(Pools, GrowWhileEarlierPiecesAreStillInTheirProlog) {
  Scenario s({.has_prolog = true, .least_prolog = Seconds(20)});
  const Time began = s.timeline.Now();
  RunMany(s, 60, Sandbox());
  EXPECT_LT(s.timeline.Now(), began + Seconds(30));
}

TEST(Pools, WorkWithBatchPlaceholders) {
  Scenario s({.guarded = false});
  const Lives pods = RunMany(s, 16, Sandbox());
  EXPECT_LE(s.slurm.history.size(), 2U);
  Finish(s, pods);
  s.AwaitEmpty();
}

TEST(Pools, RestartsAmidArrivalsLoseNoPodAndLeaveNoPiece) {
  Scenario s;
  const LifePtr lasting = RunOne(s, Sandbox(400));
  Lives brief;
  const auto make_some = [&] {
    for (const LifePtr& pod : s.CreateMany(4, Sandbox(300))) brief.push_back(pod);
  };
  // Each crash comes at another stage of getting a piece.
  for (const int milliseconds : {0, 5, 20, 100, 1000}) {
    make_some();
    s.Wait(Duration(milliseconds));
    s.WhileBerthIsDown(make_some);
  }
  for (const LifePtr& pod : brief) s.AwaitBound(pod);
  Finish(s, brief);
  s.Await("only one piece to stay", [&] { return CpusOfRunningJobs(s).size() == 1; });
  EXPECT_EQ(lasting->job->job.state, JobState::kRunning);
  EXPECT_FALSE(lasting->told_to_stop_at);
  Finish(s, {lasting});
  s.AwaitEmpty();
}

TEST(Pools, CancellingAQueuedPieceDeletesNoPod) {
  Scenario s;
  const JobPtr filler = s.FillCluster();
  const LifePtr pod = s.CreateMany(1, Sandbox()).front();
  s.AwaitTold(pod, "pending");
  s.slurm.End(s.LastJob(), JobState::kCancelled);
  s.AwaitTold(pod, "will submit it again");
  s.slurm.End(filler, JobState::kCompleted);
  s.AwaitBound(pod);
}

}  // namespace
}  // namespace berth::sim
