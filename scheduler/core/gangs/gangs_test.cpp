// Gangs as frameworks make them: beyond a minimum, with launchers, and of Kubernetes' own kinds.

#include <gmock/gmock.h>

#include "scheduler/sim/scenario.h"

namespace berth::sim {
namespace {

using testing::ElementsAre;

std::vector<std::string> EachAnnotation(const std::vector<LifePtr>& pods, std::string_view key) {
  std::vector<std::string> values;
  for (const LifePtr& life : pods) values.emplace_back(ValueOf(life->pod.annotations, key));
  return values;
}

std::vector<std::string> NodesOnceBound(Scenario& s, const std::vector<LifePtr>& pods) {
  std::vector<std::string> nodes;
  for (const LifePtr& pod : pods) {
    s.AwaitBound(pod);
    nodes.push_back(pod->pod.node_name);
  }
  s.Wait(Seconds(3));
  return nodes;
}

class Minimum : public testing::Test {
 protected:
  Minimum() { s.kubernetes.owners["group"].quorum.size = 2; }

  static PodBuilder Member(const std::string& set = "v1") {
    return PodBuilder("").InPodGroup("group").OfReplicaSet(set);
  }
  std::vector<LifePtr> RunMany(int count, const PodBuilder& shape) {
    const std::vector<LifePtr> pods = s.CreateMany(count, shape);
    NodesOnceBound(s, pods);
    return pods;
  }

  Scenario s;
};

TEST_F(Minimum, PodsBeyondItGetJobsOfTheirOwnOnceItRuns) {
  const JobPtr blocker = s.Sbatch(kNodeSize.cpus, 3);
  const auto pods = s.CreateMany(4, Member());
  s.Wait(Seconds(30));
  EXPECT_EQ(s.slurm.history.size(), 2U);
  s.slurm.End(blocker, JobState::kCompleted);
  NodesOnceBound(s, pods);
  EXPECT_EQ(pods[0]->job, pods[1]->job);
  EXPECT_EQ(s.slurm.history.size(), 4U);
  EXPECT_THAT(EachAnnotation(pods, names::kRank), ElementsAre("0", "1", "", ""));
}

TEST_F(Minimum, ARolloutLeavesTheOldJobToEndWithTheOldPods) {
  const auto old = RunMany(2, Member());
  for (const LifePtr& replaced : old) {
    EXPECT_NE(RunMany(1, Member("v2")).front()->job, replaced->job);
    s.kubernetes.Delete(replaced);
    s.AwaitGone(replaced);
  }
  s.AwaitEnd(old[0]->job);
}

TEST_F(Minimum, InAFullClusterARolloutTakesTheSeatsThatItFrees) {
  const auto old = RunMany(2, Member().Cpus(kNodeSize.cpus));
  s.Sbatch(kNodeSize.cpus, 2);
  for (const LifePtr& replaced : old) {
    const LifePtr added = s.CreateMany(1, Member("v2").Cpus(kNodeSize.cpus)).front();
    s.AwaitTold(added, "is pending");
    s.WhileBerthIsDown([] {});
    s.Wait(Seconds(5));
    s.kubernetes.Delete(replaced);
    s.AwaitBound(added);
    EXPECT_EQ(added->job, replaced->job);
  }
}

TEST_F(Minimum, AMemberThatTheJobCannotCarryGetsItsOwn) {
  const auto old = RunMany(2, Member());
  s.kubernetes.Delete(old[0]);
  for (const PodBuilder& other : {Member().Cpus(3), Member().Account("research")}) {
    EXPECT_NE(RunMany(1, other).front()->job, old[0]->job);
  }
}

TEST_F(Minimum, ThoseThatStillRunCountTowardsIt) {
  s.kubernetes.owners["group"].quorum.size = 3;
  const auto old = RunMany(4, Member());
  s.slurm.End(old[0]->job, JobState::kPreempted);
  s.AwaitEnd(old[0]->job);
  const LifePtr first = s.CreateMany(1, Member()).front();
  s.AwaitTold(first, "2 of 3 pods exist");
  EXPECT_EQ(RunMany(1, Member()).front()->job, first->job);
}

TEST_F(Minimum, AQueuedMemberDoesNotStartAloneOnceTheRestAreGone) {
  const auto old = RunMany(2, Member().Cpus(kNodeSize.cpus));
  s.Sbatch(kNodeSize.cpus, 2);
  const LifePtr extra = s.CreateMany(1, Member().Cpus(kNodeSize.cpus)).front();
  s.AwaitTold(extra, "is pending");
  s.slurm.End(old[0]->job, JobState::kPreempted);
  s.AwaitTold(extra, "1 of 2 pods exist");
  EXPECT_EQ(extra->job, nullptr);
}

TEST_F(Minimum, ARestartKeepsAQueuedMembersJob) {
  RunMany(2, Member().Cpus(kNodeSize.cpus));
  const JobPtr blocker = s.Sbatch(kNodeSize.cpus, 2);
  const LifePtr extra = s.CreateMany(1, Member()).front();
  s.AwaitTold(extra, "is pending");
  const JobPtr queued = s.LastJob();
  s.WhileBerthIsDown([&] { s.slurm.End(blocker, JobState::kCompleted); });
  s.AwaitBound(extra);
  EXPECT_EQ(extra->job, queued);
}

TEST_F(Minimum, AMemberWhoseOwnJobWasSweptIsNotTakenForCancelled) {
  const auto old = RunMany(2, Member().Cpus(kNodeSize.cpus));
  s.Sbatch(kNodeSize.cpus, 2);
  const LifePtr extra = s.CreateMany(1, Member()).front();
  s.AwaitTold(extra, "is pending");
  const JobPtr queued = s.LastJob();
  s.Refuse(Write::kCondition, "so that its record goes on naming that job");
  s.WhileBerthIsDown([&] {
    s.slurm.limit = [](const Job&) { return "Held"; };
    for (const LifePtr& pod : old) s.kubernetes.Delete(pod);
    s.Wait(Seconds(20));
  });
  s.AwaitEnd(queued);
  s.WhileBerthIsDown([] {});
  s.Wait(Seconds(10));
  EXPECT_TRUE(extra->exists);
}

TEST_F(Minimum, AGroupThatStartsAnewWithAHigherOneWaitsForAJobOfThatSize) {
  const auto old = RunMany(2, Member());
  s.kubernetes.owners["group"].quorum.size = 3;
  old[0]->uses_whole_grace_period = true;
  for (const LifePtr& pod : old) s.kubernetes.Delete(pod);
  EXPECT_THAT(EachAnnotation(RunMany(3, Member("v2")), names::kSize), ElementsAre("3", "3", "3"));
}

TEST_F(Minimum, AJobWhoseParallelismIsRaisedRunsTheNewPodsToo) {
  s.RunGang("job", 2, PodBuilder(""));
  s.kubernetes.owners["job"].quorum.size = 3;
  s.Run(PodBuilder("third").InGang("job", 2));
}

TEST_F(Minimum, NodeCountsAreForTheGangsOwnJobAndTheOthersAreToldSo) {
  const LifePtr extra = RunMany(3, Member().MaxNodes(1)).back();
  s.AwaitEvent(extra, "apply only to the gang's own job");
  s.AwaitTold(
      s.CreateMany(1, Member().Annotate("sunk.coreweave.com/required-nodes", "n1,n2")).front(),
      "cannot have the 2 nodes of required-nodes");
}

std::vector<LifePtr> CreateMpiJob(Scenario& s, PodBuilder launcher, PodBuilder worker) {
  s.kubernetes.owners["mpi"].quorum.size = 3;
  return {s.Create(launcher.Named("launcher").InPodGroup("mpi")),
          s.Create(worker.Named("worker-0").InPodGroup("mpi")), s.Create(worker.Named("worker-1"))};
}

const PodBuilder kLauncher = PodBuilder("").Millicpus(100);
const PodBuilder kWorker = PodBuilder("").Cpus(2).Gpus(kNodeSize.gpus);

TEST(Launchers, OneSitsBesideAWorkerAndCostsNoGpu) {
  for (const bool dra : {false, true}) {
    Scenario s({.dra = dra});
    const auto pods = CreateMpiJob(s, kLauncher, kWorker);
    EXPECT_THAT(NodesOnceBound(s, pods), ElementsAre("n1", "n1", "n2"));
    EXPECT_EQ(pods[0]->job->job.per_node, (NodeGrant{3, 128, kNodeSize.gpus}));
    EXPECT_THAT(EachAnnotation(pods, names::kGpuIndexes), ElementsAre("", "0,1", "0,1"));
    EXPECT_THAT(EachAnnotation(pods, names::kRank), ElementsAre("0", "1", "2"));
    EXPECT_THAT(EachAnnotation(pods, names::kSize), testing::Each("3"));
    EXPECT_THAT(EachAnnotation(pods, names::kNodes), testing::Each("n1,n2"));
  }
}

TEST(Launchers, OneThatCannotSitThereGetsANode) {
  Pod with_port = kLauncher;
  with_port.host_ports = {{.protocol = "TCP", .port = 80}};
  Pod worker_with_port = kWorker;
  worker_with_port.host_ports = with_port.host_ports;
  const std::pair<PodBuilder, PodBuilder> cases[] = {
      {kLauncher, PodBuilder(kWorker).Cpus(kNodeSize.cpus)},
      {PodBuilder(with_port), PodBuilder(worker_with_port)},
      {PodBuilder(kLauncher).Annotate("slurmjob.slinky.slurm.net/min-nodes", "3"), kWorker}};
  for (const auto& [launcher, worker] : cases) {
    Scenario s;
    EXPECT_THAT(NodesOnceBound(s, CreateMpiJob(s, launcher, worker)),
                testing::UnorderedElementsAre("n1", "n2", "n3"));
    EXPECT_TRUE(s.slurm.history.front()->IsOneWith(*s.LastJob()));
  }
}

TEST(Launchers, ReplacedMembersFindTheirSeatsAfterARestart) {
  Scenario s;
  const auto old = CreateMpiJob(s, kLauncher, kWorker);
  NodesOnceBound(s, old);
  s.WhileBerthIsDown([&] {
    for (const int member : {0, 2}) s.kubernetes.ForceDelete(old[member]);
  });
  const std::vector added{s.Create(PodBuilder(kLauncher).Named("launcher").InPodGroup("mpi")),
                          s.Create(PodBuilder(kWorker).Named("worker-1").InPodGroup("mpi"))};
  EXPECT_THAT(NodesOnceBound(s, added), ElementsAre("n1", "n2"));
  EXPECT_THAT(EachAnnotation(added, names::kRank), ElementsAre("0", "2"));
  EXPECT_EQ(added[1]->job, old[1]->job);
}

TEST(Launchers, AJobCutBelowWhatSharesANodeEndsTheGang) {
  Scenario s;
  const auto pods = CreateMpiJob(s, kLauncher, kWorker);
  NodesOnceBound(s, pods);
  pods[0]->job->job.per_node.cpus = 2;
  pods[0]->job->taken_back = s.timeline.Now();
  s.AwaitEvent(pods[0], "SlurmJobShrunk");
}

TEST(NodeCounts, EqualMembersShareOnlyUnderMaxNodesAndThenHaveGpusOfTheirOwn) {
  for (const bool dra : {false, true}) {
    Scenario s({.dra = dra});
    EXPECT_THAT(NodesOnceBound(s, s.CreateGang("apart", 2, PodBuilder(""))),
                ElementsAre("n1", "n2"));
    const auto pods = s.CreateGang("packed", 4, PodBuilder("").Gpus(1).MaxNodes(2));
    EXPECT_THAT(NodesOnceBound(s, pods), ElementsAre("n1", "n1", "n2", "n2"));
    EXPECT_THAT(EachAnnotation(pods, names::kGpuIndexes), ElementsAre("0", "1", "0", "1"));

    s.WhileBerthIsDown([] {});
    s.kubernetes.Delete(pods[3]);
    const LifePtr again = s.Run(PodBuilder("again").Gpus(1).MaxNodes(2).InGang("packed", 3));
    EXPECT_THAT(EachAnnotation({again}, names::kGpuIndexes), ElementsAre("1"));
  }
}

TEST(NodeCounts, MoreNodesThanMembersAreAskedFor) {
  for (const auto& [key, value] : {std::pair("slurmjob.slinky.slurm.net/min-nodes", "3"),
                                   std::pair("sunk.coreweave.com/required-nodes", "n[1-3]")}) {
    Scenario s;
    const auto pods = s.RunGang("gang", 2, PodBuilder("").Annotate(key, value));
    EXPECT_EQ(pods[0]->job->granted.size(), 3U);
    EXPECT_THAT(EachAnnotation(pods, names::kSize), ElementsAre("2", "2"));
  }
}

TEST(NodeCounts, ThoseThatCannotBeHonouredAreRefused) {
  Pod with_port = PodBuilder("").MaxNodes(1);
  with_port.host_ports = {{.protocol = "TCP", .port = 80}};
  const std::pair<PodBuilder, const char*> cases[] = {
      {PodBuilder(with_port), "Raise max-nodes"},
      {PodBuilder("").MaxNodes(1).Annotate("sunk.coreweave.com/required-nodes", "n1,n2"),
       "max-nodes is 1, but required-nodes names 2"}};
  for (const auto& [shape, words] : cases) {
    Scenario s;
    EXPECT_EQ(s.AwaitTold(s.CreateGang("gang", 2, shape)[0], words).reason.cause,
              Cause::kInvalidGang);
    EXPECT_TRUE(s.slurm.history.empty());
  }
}

TEST(Incomplete, AGroupWhoseWorkersWaitForItsLeaderIsRefusedByName) {
  Scenario s;
  s.kubernetes.owners["job"].quorum.size = s.kubernetes.owners["group"].quorum.size = 2;
  s.kubernetes.owners["ordered"].first_pod_starts_alone = true;
  const std::pair<PodBuilder, const char*> cases[] = {
      {PodBuilder("a")
           .Label(names::kLwsName, "llm")
           .Annotate(names::kLwsSize, "2")
           .Annotate(names::kLwsExclusive, "rack"),
       "LeaderWorkerSet has exclusive placement"},
      {PodBuilder("b").InGang("job", 0).Annotate(names::kJobSetExclusive, "rack"),
       "use sunk.coreweave.com/segment"},
      {PodBuilder("c").InPodGroup("group").OfReplicaSet("ordered"),
       "podManagementPolicy: Parallel"}};
  for (const auto& [pod, words] : cases) {
    EXPECT_EQ(s.AwaitTold(s.Create(pod), words).reason.cause, Cause::kInvalidGang);
  }
}

PodBuilder InSchedulingGroup(SchedulingGroup group) {
  Pod pod = PodBuilder("");
  pod.scheduling_group = std::make_shared<const SchedulingGroup>(std::move(group));
  return PodBuilder(pod);
}

TEST(SchedulingGroups, APodGroupIsReadInWhicheverVersionIsServed) {
  for (const char* api : {"scheduling.k8s.io/v1alpha2", "scheduling.k8s.io/v1beta1"}) {
    Scenario s({.scheduling_api = api});
    s.kubernetes.owners["group"].quorum.size = 2;
    const auto pods = s.CreateMany(3, InSchedulingGroup({"group"}));
    NodesOnceBound(s, pods);
    EXPECT_THAT(EachAnnotation(pods, names::kSize), ElementsAre("2", "2", ""));
  }
}

TEST(SchedulingGroups, EachReplicaOfAWorkloadsGroupIsAGang) {
  Scenario s({.scheduling_api = "scheduling.k8s.io/v1alpha1"});
  s.kubernetes.owners["work"].groups = {{"workers", {2}}};
  const auto whole = s.CreateMany(2, InSchedulingGroup({"workers", "work", "0"}));
  s.AwaitTold(s.CreateMany(1, InSchedulingGroup({"workers", "work", "1"}))[0], "1 of 2 pods exist");
  EXPECT_THAT(NodesOnceBound(s, whole), ElementsAre("n1", "n2"));
}

TEST(SchedulingGroups, UnderABasicPolicyNoPodWaitsForAnother) {
  Scenario s;
  s.kubernetes.owners["group"].quorum.size = 1;
  s.Sbatch(1, std::size(kNodeNames));
  const LifePtr large = s.CreateMany(1, InSchedulingGroup({"group"}).Cpus(kNodeSize.cpus))[0];
  s.AwaitTold(large, "is pending");
  s.Run(InSchedulingGroup({"group"}).Named("small"));
}

TEST(SchedulingGroups, OneThatCannotBeReadIsNeverPlacedPodByPodInSilence) {
  Scenario s;
  s.kubernetes.owners["odd"].quorum.unreadable = "something new";
  s.kubernetes.owners["work"];
  const std::pair<SchedulingGroup, const char*> cases[] = {
      {{"missing"}, "cannot read PodGroup default/missing"},
      {{"odd"}, "which has something new"},
      {{"typo", "work"}, "has no pod group \"typo\""},
      {{}, "has no podGroupName"}};
  for (const auto& [group, words] : cases)
    s.AwaitTold(s.CreateMany(1, InSchedulingGroup(group))[0], words);
  EXPECT_TRUE(s.slurm.history.empty());
  s.Run(InSchedulingGroup({"odd"}).Named("willing").Annotate(names::kGang, "false"));
  s.AwaitEvent(s.Run(PodBuilder("volcano").Annotate("scheduling.k8s.io/group-name", "g")),
               "placed one by one");
}

TEST(LargeGang, RestsBetweenReconcilesAndStillStartsAndEndsAsOne) {
  Scenario s;
  const auto pods = s.RunGang("large", 100, PodBuilder("").Millicpus(100));
  EXPECT_EQ(s.slurm.history.size(), 1U);
  s.slurm.End(s.LastJob(), JobState::kPreempted);
  for (const LifePtr& pod : pods) s.AwaitEvent(pod, "SlurmJobPreempted");
  s.AwaitEmpty();
}

}  // namespace
}  // namespace berth::sim
