// Nodes with no slurmd: Berth registers them, and holds them itself.

#include <gmock/gmock.h>

#include "scheduler/sim/scenario.h"

namespace berth::sim {
namespace {

using testing::ElementsAre;

Site WithExternalNodes(int count, Site site = {}) {
  site.external_nodes = count;
  site.config.nodes.external = true;
  return site;
}

void AwaitNodes(Scenario& s, std::size_t count) {
  s.Await("Slurm to have so many nodes", [&] { return s.slurm.nodes.size() == count; });
  s.Wait(Seconds(2));
}

void EditNode(Scenario& s, const std::string& name, const std::function<void(Node&)>& edit) {
  edit(s.kubernetes.nodes.at(name));
  s.kubernetes.PublishNode(name);
}

void AwaitCpus(Scenario& s, const std::string& name, std::uint32_t cpus) {
  s.Await("the node to have its size", [&] {
    return s.slurm.nodes.contains(name) && s.slurm.nodes.at(name).cpus == cpus &&
           !s.IsDrained(name);
  });
}

// Only n4 takes jobs, and it has no slurmd.
class OneNode : public Scenario {
 public:
  explicit OneNode(Site site = {}) : Scenario(WithExternalNodes(1, std::move(site))) {
    for (const char* name : {"n1", "n2", "n3"}) slurm.nodes.erase(name);
    AwaitNodes(*this, 1);
  }
};

std::vector<std::string> Logged(const Scenario& s, std::string_view what, std::string_view field) {
  std::vector<std::string> values;
  for (const core::Action& action : s.berth.asked) {
    const auto* report = std::get_if<core::Report>(&action);
    for (const auto& [name, value] :
         report && report->what == what ? report->fields : LogFields()) {
      if (name == field) values.push_back(value);
    }
  }
  return values;
}

TEST(Registering, ANodeHasWhatOtherPodsLeave) {
  OneNode s;
  EXPECT_EQ(s.slurm.nodes.at("n4").gpus, kNodeSize.gpus);
  Pod daemon = PodBuilder("daemon").Millicpus(100).Mebibytes(192).Gpus(1);
  daemon.scheduler_name = "default-scheduler";
  daemon.node_name = "n4";
  s.Create(daemon);
  AwaitCpus(s, "n4", kNodeSize.cpus - 1);
  EXPECT_EQ(s.slurm.nodes.at("n4").memory_mib, kNodeSize.memory_mib - 192);
  EXPECT_EQ(s.slurm.nodes.at("n4").gpus, kNodeSize.gpus - 1);

  s.Run(PodBuilder("own"));
  s.Wait(Seconds(60));
  EXPECT_EQ(s.Count<core::RegisterNode>(), 2);
}

TEST(Registering, ABusyNodeIsDrainedForShrinkingButNotForGrowing) {
  for (const int cpus : {3, 6}) {
    OneNode s;
    const LifePtr pod = s.Run(PodBuilder("pod"));
    EditNode(s, "n4", [&](Node& node) { node.allocatable["cpu"] = Quantity::Whole(cpus); });
    s.Wait(Seconds(60));
    EXPECT_EQ(s.IsDrained("n4"), cpus == 3);
    EXPECT_TRUE(pod->running);
    s.kubernetes.Delete(pod);
    AwaitCpus(s, "n4", cpus);
  }
}

TEST(Registering, ANodeIsDrainedWhileItIsCordonedOrNotReady) {
  for (const bool restarts : {false, true}) {
    OneNode s;
    for (const auto& [flag, reason] :
         {std::pair(&Node::cordoned, "cordoned"), std::pair(&Node::ready, "not ready")}) {
      const auto toggle = [&, flag = flag](Node& node) { node.*flag = !(node.*flag); };
      EditNode(s, "n4", toggle);
      s.Await("a drain", [&] { return s.IsDrained("n4"); });
      EXPECT_THAT(s.slurm.nodes.at("n4").reason, testing::HasSubstr(reason));
      if (restarts) s.WhileBerthIsDown([] {});
      EditNode(s, "n4", toggle);
      s.Await("the drain to be lifted", [&] { return !s.IsDrained("n4"); });
    }
    EXPECT_EQ(s.Count<core::DeleteNode>(), 0);
  }
}

TEST(Registering, AnOperatorsDrainIsNotLostToAChangeOfSize) {
  OneNode s;
  s.slurm.Drain("n4", "bad fan");
  EditNode(s, "n4", [](Node& node) { node.allocatable["cpu"] = Quantity::Whole(3); });
  s.Wait(Seconds(60));
  EXPECT_EQ(s.slurm.nodes.at("n4").reason, "bad fan");
  s.slurm.Resume("n4");
  AwaitCpus(s, "n4", 3);
}

TEST(Registering, ANodeThatBerthDidNotMakeIsUsedAndNeverDeleted) {
  Scenario s(WithExternalNodes(4));
  AwaitNodes(s, 4);
  s.slurm.nodes.at("n1").features = {"all"};
  EXPECT_EQ(s.Run(PodBuilder("pod"))->pod.node_name, "n1");
  for (const char* name : kNodeNames) s.kubernetes.RemoveNode(name);
  s.Wait(Seconds(60));
  EXPECT_EQ(s.slurm.nodes.size(), 1U);
  EXPECT_FALSE(s.IsDrained("n1"));
}

TEST(Registering, ANodeThatIsRemovedWithAPodOnItGoesOnceThePodHas) {
  for (const bool restarts : {false, true}) {
    OneNode s;
    const LifePtr pod = s.Run(PodBuilder("pod"));
    s.kubernetes.CutOffKubelet("n4");
    s.kubernetes.RemoveNode("n4");
    s.Wait(Seconds(40));
    EXPECT_TRUE(s.IsDrained("n4"));
    const auto collect = [&] {
      s.kubernetes.DeclareFailed(pod);
      s.kubernetes.ForceDelete(pod);
    };
    restarts ? s.WhileBerthIsDown(collect) : collect();
    s.Wait(Seconds(45));
    EXPECT_TRUE(s.slurm.nodes.empty());
    s.kubernetes.Stop(pod, 1);
    s.Wait(Seconds(600));
    s.AwaitEmpty();
  }
}

TEST(Registering, ANodeThatComesBackTakesNoPodUntilTheOldOneHasStopped) {
  OneNode s;
  const LifePtr old = s.Run(PodBuilder("old").Cpus(kNodeSize.cpus));
  s.kubernetes.CutOffKubelet("n4");
  s.kubernetes.RemoveNode("n4");
  s.kubernetes.ForceDelete(old);
  AwaitNodes(s, 0);
  const LifePtr next = s.Create(PodBuilder("next"));
  s.Wait(Seconds(120));
  s.kubernetes.ReconnectKubelet("n4");
  s.AwaitBound(next);
  EXPECT_FALSE(old->running);
}

TEST(Registering, ALeaderThatDiesAtAnyStepOfAChangeLeavesOneNode) {
  for (int milliseconds = 9'900; milliseconds < 14'000; milliseconds += 130) {
    OneNode s;
    EditNode(s, "n4", [](Node& node) { node.allocatable["cpu"] = Quantity::Whole(3); });
    s.Wait(Duration(milliseconds));
    s.WhileBerthIsDown([] {});
    AwaitCpus(s, "n4", 3);
  }
}

TEST(Registering, ANodeWaitsForTheGpusThatItsLabelsPromise) {
  OneNode s;
  s.kubernetes.RemoveNode("n4");
  AwaitNodes(s, 0);
  EditNode(s, "n4", [&](Node& node) {
    node.labels[std::string(names::kGpuClass)] = "H100_NVLINK_80GB";
    node.allocatable.erase("nvidia.com/gpu");
    node.ready_since = s.timeline.ThisSecond();
  });
  s.Wait(Seconds(60));
  EXPECT_TRUE(s.slurm.nodes.empty());
  EditNode(s, "n4", [](Node& node) { node.allocatable["nvidia.com/gpu"] = Quantity::Whole(2); });
  AwaitNodes(s, 1);
  EXPECT_THAT(s.slurm.nodes.at("n4").gres, ElementsAre(Gres{"gpu", "h100", 2}));
}

TEST(Registering, ASlurmThatCannotIsLoggedOnceWithTheFixAndOtherNodesWork) {
  Scenario old(WithExternalNodes(2, {.too_old_for_external_nodes = true}));
  Scenario full(WithExternalNodes(2, {.max_node_count = 3}));
  for (Scenario* s : {&old, &full}) {
    s->Run(PodBuilder("pod"));
    s->Wait(Seconds(120));
  }
  EXPECT_THAT(Logged(old, "Slurm is too old for nodes with no slurmd", "fix"),
              ElementsAre(testing::HasSubstr("25.11")));
  EXPECT_THAT(Logged(full, "cannot register node", "fix"),
              ElementsAre(testing::HasSubstr("MaxNodeCount")));
}

TEST(ExternalJobs, InAMixedPartitionExternalNodesFillFirstAndNoJobHasBothKinds) {
  Scenario s(WithExternalNodes(2, {.guarded = false}));
  AwaitNodes(s, 4);
  std::vector<std::string> nodes;
  for (int i = 0; i < 4; ++i) {
    const LifePtr pod = s.Run(PodBuilder(std::to_string(i)).Cpus(kNodeSize.cpus));
    nodes.push_back(pod->pod.node_name);
    EXPECT_EQ(pod->job->job.kind, i < 2 ? PlaceholderKind::kAllocation : PlaceholderKind::kBatch);
  }
  EXPECT_THAT(nodes, ElementsAre("n3", "n4", "n1", "n2"));
  s.AwaitTold(s.Create(PodBuilder("queued")),
              "2 node(s) had no slurmd, and this job is for those with one");
  s.AwaitTold(s.CreateGang("gang", 3, PodBuilder(""))[0], "The job needs 3");
}

TEST(ExternalJobs, APodThatWaitedForAnEmptyPartitionGetsOneWhenANodeArrives) {
  OneNode s;
  s.kubernetes.RemoveNode("n4");
  AwaitNodes(s, 0);
  const LifePtr pod = s.Create(PodBuilder("pod"));
  s.AwaitTold(pod, "is pending");
  s.kubernetes.PublishNode("n4");
  s.AwaitBound(pod);
}

TEST(ExternalJobs, OneThatSlurmHoldsForWantOfAnyNodeIsReplaced) {
  OneNode s;
  const LifePtr first = s.Run(PodBuilder("first").Cpus(kNodeSize.cpus));
  const LifePtr pod = s.Create(PodBuilder("pod"));
  s.AwaitTold(pod, "is pending");
  s.slurm.limit = [](const Job& job) { return job.id.value == 2 ? "BadConstraints" : ""; };
  s.kubernetes.Delete(first);
  s.AwaitBound(pod);
  EXPECT_EQ(s.Count<core::SubmitJob>(), 3);
}

TEST(OwnHold, APreemptorIsBoundOnlyOnceItsVictimHasStoppedAndNoNodeIsDrained) {
  const PodBuilder shapes[] = {PodBuilder("").Cpus(kNodeSize.cpus), PodBuilder("").Mebibytes(5000),
                               PodBuilder("").Gpus(1), PodBuilder("").InPool(3500)};
  for (PodBuilder shape : shapes) {
    for (const bool dra : {false, true}) {
      for (const bool restarts : {false, true}) {
        OneNode s({.dra = dra});
        const LifePtr victim = s.Run(shape.Named("victim").Grace(Seconds(20)));
        victim->uses_whole_grace_period = true;
        // Berth hears of the new job before it hears of the old one's end.
        s.slurm.End(victim->job, JobState::kPreempted);
        const LifePtr preemptor = s.Create(shape.Named("preemptor").Account("other"));
        s.AwaitTold(preemptor, "waiting for the pods of Slurm job 1 to stop");
        if (restarts) s.WhileBerthIsDown([] {});
        s.AwaitBound(preemptor);
        EXPECT_FALSE(victim->running);
        // A new leader keeps no piece on which it sees no pod.
        const bool is_replaced = restarts && preemptor->job->mark->pod.empty();
        EXPECT_EQ(preemptor->job->job.id.value, is_replaced ? 3U : 2U);
        EXPECT_EQ(s.Count<core::DrainNode>(), 0);
      }
    }
  }
}

TEST(OwnHold, APodThatNeedsNothingOfTheVictimsDoesNotWait) {
  OneNode s;
  const LifePtr victim = s.Run(PodBuilder("victim").Cpus(2).Grace(Seconds(20)));
  victim->uses_whole_grace_period = true;
  s.slurm.End(victim->job, JobState::kPreempted);
  s.Run(PodBuilder("beside").Cpus(2));
  EXPECT_TRUE(victim->running);
}

TEST(OwnHold, AVictimForceDeletedWhileBerthIsAwayIsWaitedFor) {
  OneNode s;
  const LifePtr victim = s.Run(PodBuilder("victim").Cpus(kNodeSize.cpus).Grace(Seconds(20)));
  victim->uses_whole_grace_period = true;
  s.WhileBerthIsDown([&] {
    s.slurm.End(victim->job, JobState::kPreempted);
    s.kubernetes.Delete(victim);
    s.kubernetes.Remove(victim);
  });
  s.Run(PodBuilder("next"));
  EXPECT_FALSE(victim->running);
}

TEST(OwnHold, APoolWhoseJobHasJustBeenPreemptedSeatsNobodyBesideThePreemptor) {
  OneNode s;
  const PodBuilder pooled = PodBuilder("").InPool(kNodeSize.cpus * 1000L);
  const LifePtr first = s.Run(PodBuilder(pooled).Named("first"));
  s.kubernetes.Stop(first, 0);
  s.Wait(Seconds(2));
  s.HoldBack<core::ListJobs>();
  s.Wait(Seconds(2));
  s.slurm.End(first->job, JobState::kPreempted);
  s.Run(PodBuilder("preemptor").Cpus(kNodeSize.cpus));
  const LifePtr second = s.Create(PodBuilder(pooled).Named("second"));
  s.Wait(Seconds(3));
  s.ReleaseAll();
  s.AwaitTold(second, "is pending");
}

TEST(OwnHold, HoldNeedsNoGuardAndAPodThatOutlastsItGetsTheNodeDrained) {
  Site site{.guarded = false, .accepts_batch = false};
  site.config.grace = {OverKillWait::kHold, Seconds(120)};
  OneNode s(site);
  const LifePtr pod = s.Run(PodBuilder("pod").Grace(Seconds(120)));
  s.kubernetes.CutOffKubelet("n4");
  EditNode(s, "n4", [](Node& node) { node.ready = true; });
  s.slurm.End(pod->job, JobState::kPreempted);
  s.Wait(Seconds(120));
  EXPECT_EQ(*pod->pod.deletion_deadline - *pod->told_to_stop_at, Seconds(120));
  EXPECT_FALSE(s.IsDrained("n4"));
  s.AwaitEvent(pod, "SlurmNodeDrained");
}

TEST(Registration, ANodeThatLosesItsLabelStaysInSlurmWhileItsKubeletIsOutOfTouch) {
  OneNode s;
  s.kubernetes.CutOffKubelet("n4");
  EditNode(s, "n4", [](Node& node) { node.labels.erase(std::string(names::kExternalNode)); });
  s.Wait(Seconds(120));
  EXPECT_TRUE(s.IsDrained("n4"));
  s.kubernetes.ReconnectKubelet("n4");
  AwaitNodes(s, 0);
}

}  // namespace
}  // namespace berth::sim
