// Gangs of unlike members, and the heterogeneous jobs that some of them get.

#include <gmock/gmock.h>

#include "bridge/model/hostlist.h"
#include "scheduler/sim/scenario.h"

namespace berth::sim {
namespace {

using testing::AnyOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::SizeIs;

constexpr std::string_view kPartition = "sunk.coreweave.com/partition";

Site SiteWith(bool guarded) {
  Site site{.guarded = guarded, .has_partitions = true, .dra = true};
  site.config.gpus.index_order = GpuOrder::kPci;
  return site;
}

// The parameter is whether the site has the guard.
class Shapes : public testing::TestWithParam<bool> {
 protected:
  LifePtr Create(PodBuilder member, std::uint32_t rank) {
    const std::string name = fmt::format("{}-{}", rank == 0 ? "head" : "worker", created_++);
    return s_.Create(member.Named(name).InGang("ray", rank));
  }

  void CreateGang() {
    s_.kubernetes.owners["ray"].quorum.size = 3;
    gang_ = {Create(head_, 0), Create(worker_, 1), Create(worker_, 2)};
  }

  std::vector<std::string> NodesOnceBound() {
    std::vector<std::string> nodes;
    for (const LifePtr& member : gang_) {
      s_.AwaitBound(member);
      EXPECT_TRUE(member->job->IsOneWith(*gang_.front()->job));
      nodes.push_back(member->pod.node_name);
    }
    return nodes;
  }

  void RunGang() {
    CreateGang();
    NodesOnceBound();
  }

  std::uint64_t CountHeldGpus() const {
    std::uint64_t gpus = 0;
    for (const auto& [id, job] : s_.slurm.jobs) gpus += job->held.empty() ? 0 : job->job.total.gpus;
    return gpus;
  }

  void Edit(const LifePtr& member, std::string_view annotation, const std::string& value) {
    member->pod.annotations[std::string(annotation)] = value;
    s_.kubernetes.Publish(member);
  }

  Scenario s_{SiteWith(GetParam())};
  PodBuilder head_ = PodBuilder("").Selecting("zone", "east");
  PodBuilder worker_ = PodBuilder("").Cpus(2).Gpus(1).Selecting("zone", "west");
  std::vector<LifePtr> gang_;
  int created_ = 0;
};

INSTANTIATE_TEST_SUITE_P(, Shapes, testing::Bool());

TEST_P(Shapes, AHeadOnOtherNodesThanItsWorkersGetsNoGpu) {
  CreateGang();
  EXPECT_THAT(NodesOnceBound(), ElementsAre("n1", "n3", "n4"));
  EXPECT_EQ(CountHeldGpus(), 2);
  EXPECT_EQ(gang_[0]->job->job.total, (Tres{1, 64, 0}));
  EXPECT_EQ(gang_[2]->pod.annotations.at("berth.slurm/nodes"), "n1,n3,n4");
  EXPECT_EQ(gang_[2]->pod.annotations.at("berth.slurm/rank"), "2");

  for (const LifePtr& member : gang_) s_.kubernetes.Stop(member, 0);
  s_.AwaitEnd(gang_[0]->job);
  EXPECT_EQ(gang_[0]->job->job.state, JobState::kCompleted);
  EXPECT_EQ(gang_[1]->job->job.state, JobState::kCompleted);
}

TEST_P(Shapes, AHeadThatCanSitBesideAWorkerKeepsTheOrdinaryJob) {
  head_ = PodBuilder("");
  CreateGang();
  EXPECT_THAT(NodesOnceBound(), ElementsAre(AnyOf("n3", "n4"), "n3", "n4"));
  EXPECT_THAT(s_.slurm.history, SizeIs(1));
  EXPECT_EQ(CountHeldGpus(), 2);
}

TEST_P(Shapes, AHeadThatIsTooLargeForThatGetsNoGpuEither) {
  head_ = PodBuilder("").Cpus(3);
  worker_ = PodBuilder("").Cpus(2).Gpus(1);
  RunGang();
  EXPECT_EQ(CountHeldGpus(), 2);
}

TEST_P(Shapes, WorkersLeaveTheHeadTheOnlyNodeThatItCanUse) {
  head_ = PodBuilder("").Cpus(3).Selecting("host", "n1");
  worker_ = PodBuilder("").Cpus(2).Gpus(1);
  CreateGang();
  EXPECT_THAT(NodesOnceBound(), ElementsAre("n1", "n2", "n3"));
}

TEST_P(Shapes, EachHasThePartitionThatItNames) {
  head_ = PodBuilder("").Annotate(kPartition, "east");
  worker_ = PodBuilder("");
  RunGang();
  EXPECT_EQ(gang_[0]->job->job.partition, "east");
  EXPECT_EQ(gang_[1]->job->job.partition, "all");
  EXPECT_EQ(ReadPodMark(gang_[0]->pod)->granted->partition, "east");
}

TEST_P(Shapes, OnlyTheLeaderAsksForTheLicenses) {
  for (PodBuilder* member : {&head_, &worker_})
    member->Annotate("slurmjob.slinky.slurm.net/licenses", "solver:1");
  RunGang();
  EXPECT_EQ(gang_[1]->job->submission.request.licenses, "solver:1");
  EXPECT_EQ(gang_[0]->job->submission.request.licenses, "");
}

TEST_P(Shapes, NobodyIsBoundWhileOneComponentWaitsAndARestartKeepsItsPlace) {
  const JobPtr blocker = s_.Sbatch(kNodeSize.cpus, 2);
  CreateGang();
  s_.AwaitTold(gang_[1], "is pending (Resources)");
  const JobPtr queued = s_.LastJob();
  s_.WhileBerthIsDown([] {});
  s_.Wait(Seconds(60));
  for (const LifePtr& member : gang_) EXPECT_EQ(member->job, nullptr);
  s_.slurm.End(blocker, JobState::kCompleted);
  NodesOnceBound();
  EXPECT_EQ(gang_[0]->job, queued);
}

TEST_P(Shapes, ACordonIsWrittenToTheComponentThatItConcerns) {
  const JobPtr blocker = s_.FillCluster();
  CreateGang();
  s_.AwaitTold(gang_[0], "is pending");
  s_.kubernetes.SetCordon("n1", true);
  s_.Wait(Seconds(5));
  EXPECT_THAT(*ExpandHostList(s_.LastJob()->submission.excluded), Contains("n1"));
  s_.slurm.End(blocker, JobState::kCompleted);
  EXPECT_THAT(NodesOnceBound(), ElementsAre("n2", "n3", "n4"));
  EXPECT_THAT(s_.slurm.history, SizeIs(3));
}

TEST_P(Shapes, ReplacementsTakeTheSeatsOfTheirOwnShapeAfterARestart) {
  head_ = PodBuilder("").Annotate(kPartition, "east");
  RunGang();
  const JobPtr job = gang_[1]->job;
  s_.WhileBerthIsDown([] {});
  s_.kubernetes.Delete(gang_[0]);
  s_.kubernetes.Delete(gang_[1]);
  s_.AwaitGone(gang_[0]);
  gang_[1] = Create(worker_, 1);
  s_.AwaitBound(gang_[1]);
  gang_[0] = Create(head_, 0);
  EXPECT_THAT(NodesOnceBound(), ElementsAre("n1", "n3", "n4"));
  EXPECT_EQ(gang_[1]->job, job);
  EXPECT_EQ(gang_[1]->pod.annotations.at("berth.slurm/nodes"), "n1,n3,n4");
}

TEST_P(Shapes, AHeadsReplacementLeavesAWorkersFreeSeatAlone) {
  head_ = PodBuilder("").Cpus(2).Mebibytes(5000);
  worker_ = PodBuilder("").Cpus(3).Mebibytes(5000).Gpus(1);
  RunGang();
  const std::string node = gang_[0]->pod.node_name;
  s_.kubernetes.Stop(gang_[1], 1);
  gang_[0]->uses_whole_grace_period = true;
  s_.kubernetes.Delete(gang_[0]);
  gang_[0] = Create(head_, 0);
  s_.AwaitBound(gang_[0]);
  EXPECT_EQ(gang_[0]->pod.node_name, node);
}

TEST_P(Shapes, TheEndOfAnyComponentEndsTheGangWithNoDrain) {
  for (const std::size_t member : {0, 1}) {
    for (const bool is_down : {false, true}) {
      RunGang();
      const auto preempt = [&] { s_.slurm.End(gang_[member]->job, JobState::kPreempted); };
      is_down ? s_.WhileBerthIsDown(preempt) : preempt();
      for (const LifePtr& it : gang_) s_.AwaitEvent(it, "PREEMPTED");
      s_.AwaitEmpty();
    }
  }
  EXPECT_EQ(s_.Count<core::DrainNode>(), 0);
}

TEST_P(Shapes, AJobThatSlurmPutsBackHalfStartedIsReplaced) {
  s_.HoldBack<core::ListJobs>();
  CreateGang();
  s_.Await("the job to start",
           [&] { return s_.slurm.history.size() == 2 && !s_.LastJob()->held.empty(); });
  const JobPtr first = s_.LastJob();
  for (const JobPtr& component : first->Components()) s_.slurm.PutBack(component);
  s_.ReleaseAll();
  NodesOnceBound();
  EXPECT_TRUE(first->job.Ended());
}

TEST_P(Shapes, EditsAmendEachComponentAsItsMembersSay) {
  const JobPtr blocker = s_.FillCluster();
  CreateGang();
  s_.AwaitTold(gang_[0], "is pending");
  const JobPtr queued = s_.LastJob();
  Edit(gang_[0], kPartition, "east");
  for (const LifePtr& member : gang_) Edit(member, "sunk.coreweave.com/timeout", "30");
  s_.Wait(Seconds(5));
  s_.WhileBerthIsDown([] {});
  s_.slurm.End(blocker, JobState::kCompleted);
  NodesOnceBound();
  EXPECT_EQ(gang_[0]->job, queued);
  EXPECT_EQ(gang_[0]->job->job.partition, "east");
  EXPECT_EQ(gang_[1]->job->job.partition, "all");
  EXPECT_EQ(gang_[0]->job->submission.request.time_limit_minutes, 30);
  EXPECT_EQ(gang_[1]->job->submission.request.time_limit_minutes, 30);
}

TEST_P(Shapes, AnEditOfOneMemberAloneGivesItAComponentInTheEnd) {
  head_ = worker_ = PodBuilder("");
  const JobPtr blocker = s_.FillCluster();
  CreateGang();
  s_.AwaitTold(gang_[0], "is pending");
  const JobPtr queued = s_.LastJob();
  Edit(gang_[0], kPartition, "east");
  s_.AwaitTold(gang_[0], "Unless the others are edited too");
  s_.Wait(Seconds(60));
  EXPECT_FALSE(queued->job.Ended());
  s_.AwaitEnd(queued);
  s_.slurm.End(blocker, JobState::kCompleted);
  NodesOnceBound();
  EXPECT_EQ(gang_[0]->job->job.partition, "east");
}

TEST_P(Shapes, TheMessageNamesTheMemberThatLacksNodes) {
  head_ = PodBuilder("").Selecting("zone", "north");
  CreateGang();
  s_.AwaitTold(gang_[1], "For member head-0, 0/4 nodes are available");
}

TEST_P(Shapes, ShapesThatNeedTheSameNodesAreToldSo) {
  head_ = PodBuilder("").Annotate(kPartition, "all").Selecting("zone", "west");
  CreateGang();
  s_.AwaitTold(gang_[0], "member worker-1 and its like need 2 of 2; member head-0 and its like");
  EXPECT_THAT(s_.slurm.history, SizeIs(0));
}

TEST_P(Shapes, ARefusalListsEveryComponent) {
  s_.slurm.refusal = [](const JobRequest&, bool) { return "Invalid qos specification"; };
  CreateGang();
  s_.AwaitTold(gang_[0], "2 CPUs, 64 MiB, 1 GPUs on each of 2 nodes; and for 1 CPUs, 64 MiB.");
}

TEST_P(Shapes, WithoutBackfillTheGangKeepsAnOrdinaryJobOrIsToldWhyNot) {
  s_.slurm.reconfigure = [](SlurmSettings& settings) { settings.has_backfill = false; };
  s_.Wait(Seconds(5));
  RunGang();
  EXPECT_THAT(s_.slurm.history, SizeIs(1));
  for (const LifePtr& member : gang_) s_.kubernetes.Delete(member);
  s_.AwaitEmpty();

  head_.Annotate(kPartition, "east");
  CreateGang();
  s_.AwaitTold(gang_[0], "its partition differs");
  EXPECT_THAT(gang_[0]->pod.unscheduled_message, HasSubstr("sched/backfill"));
}

// As when srun cannot start the step for one component.
TEST(ShapesWithNoGuard, NobodyIsBoundWhileOneNodeHasNoScriptToHoldIt) {
  Scenario s(SiteWith(/*guarded=*/false));
  std::string silent = "n1";
  s.slurm.ask_hold = [&, ask = s.slurm.ask_hold](const SlurmJob& job, const std::string& started_on,
                                                 FakeSlurm::HoldAnswer answer) {
    if (started_on != silent) ask(job, started_on, std::move(answer));
  };
  s.kubernetes.owners["ray"].quorum.size = 2;
  const LifePtr head = s.Create(PodBuilder("head").Annotate(kPartition, "east").InGang("ray", 0));
  const LifePtr worker = s.Create(PodBuilder("worker").Gpus(1).InGang("ray", 1));
  s.AwaitTold(head, "waiting for the job's script to start");
  const JobPtr first = s.LastJob();
  s.Wait(Seconds(60));
  EXPECT_THAT((std::vector{head->pod.node_name, worker->pod.node_name}), testing::Each(""));
  s.AwaitEnd(first);
  s.AwaitEvent(head, "srun");

  silent = "none";
  s.AwaitBound(head);
  s.AwaitBound(worker);
}

}  // namespace
}  // namespace berth::sim
