// A pod may run only on what Slurm says, now, that it has granted.

#include <gmock/gmock.h>

#include "scheduler/sim/link.h"
#include "scheduler/sim/scenario.h"

namespace berth::sim {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::SizeIs;
using testing::StartsWith;

TEST(Grants, AGangRecreatedInAnotherShapeGetsAJobOfItsOwn) {
  const std::pair<int, PodBuilder> shapes[] = {{2, PodBuilder("").Mebibytes(6144)},
                                               {2, PodBuilder("").Cpus(2)},
                                               {2, PodBuilder("").Gpus(1)},
                                               {2, PodBuilder("").Account("other")},
                                               {3, PodBuilder("")},
                                               {1, PodBuilder("")}};
  for (const auto& shape : shapes) {
    Scenario s;
    const auto old_members = s.RunGang("gang", 2, PodBuilder(""));
    std::vector<LifePtr> members;
    s.WhileBerthIsDown([&] {
      for (const LifePtr& member : old_members) s.kubernetes.Delete(member);
      for (const LifePtr& member : old_members) s.AwaitGone(member);
      members = s.CreateGang("gang", shape.first, shape.second);
    });
    s.AwaitBound(members[0]);
    EXPECT_NE(members[0]->job, old_members[0]->job);
  }
}

TEST(Grants, AGangRecreatedAsItWasKeepsItsJob) {
  Scenario s;
  const auto old_members = s.RunGang("gang", 2, PodBuilder(""));
  std::vector<LifePtr> members;
  s.WhileBerthIsDown([&] {
    for (const LifePtr& member : old_members) s.kubernetes.ForceDelete(member);
    members = s.CreateGang("gang", 2, PodBuilder(""));
  });
  s.AwaitTold(members[0], "force-deleted while Berth was away");
  s.AwaitBound(members[0]);
  EXPECT_EQ(members[0]->job, old_members[0]->job);
}

TEST(Grants, ALatecomerOfAnotherAccountCannotJoinEvenAfterARestart) {
  Scenario s;
  const auto members = s.RunGang("gang", 2, PodBuilder("").Account("research"));
  s.kubernetes.Delete(members[1]);
  s.AwaitGone(members[1]);
  s.WhileBerthIsDown([] {});
  const LifePtr stranger = s.Create(PodBuilder("stranger").InGang("gang", 1).Account("other"));
  s.AwaitTold(stranger, "cannot join its gang");
  s.kubernetes.Delete(stranger);
  EXPECT_EQ(s.Run(PodBuilder("heir").InGang("gang", 1).Account("research"))->job, members[0]->job);
}

TEST(Grants, AJobThatAPluginMadeTooSmallIsGivenBackAndRarelyTriedAgain) {
  const std::function<void(Job&)> plugins[] = {
      [](Job& job) { job.per_node.memory_mib = 32; }, [](Job& job) { job.per_node.cpus = 1; },
      [](Job& job) { job.per_node.gpus = 0; }, [](Job& job) { job.node_count = 1; }};
  for (const auto& plugin : plugins) {
    Scenario s;
    s.slurm.job_submit = plugin;
    const auto members = s.CreateGang("gang", 2, PodBuilder("").Cpus(2).Gpus(1));
    EXPECT_FALSE(s.AwaitTold(members[0], "Slurm granted").waiting_helps);
    s.Wait(Seconds(600));
    EXPECT_LE(s.slurm.history.size(), 8U);
    EXPECT_TRUE(s.LastJob()->job.Ended());
  }
}

TEST(Grants, AGangThatLosesANodeGoesAndTheNodeIsDrainedUntilItHas) {
  for (const bool berth_sees_it : {true, false}) {
    Scenario s;
    const auto members = s.RunGang("gang", 2, PodBuilder(""));
    members[1]->slow_kubelet = true;
    const auto shrink = [&] { s.slurm.Shrink(members[0]->job, "n2"); };
    berth_sees_it ? shrink() : s.WhileBerthIsDown(shrink);
    s.Wait(Seconds(2));
    EXPECT_TRUE(s.IsDrained("n2"));
    EXPECT_FALSE(s.IsDrained("n1"));
    s.AwaitEmpty();
    EXPECT_THAT(members[0]->events, Contains(StartsWith("SlurmJobShrunk")));
  }
}

TEST(Grants, ALostNodeThatOnlyThePodVouchesForIsDrainedOnceItsNodeIsBack) {
  Scenario s;
  const auto members = s.RunGang("gang", 2, PodBuilder(""));
  s.kubernetes.CutOffKubelet("n2");
  s.WhileBerthIsDown([&] {
    s.kubernetes.RemoveNode("n2");
    s.slurm.Shrink(members[0]->job, "n2");
  });
  s.AwaitGone(members[0]);
  s.Wait(Seconds(120));
  EXPECT_FALSE(s.IsDrained("n2"));
  s.kubernetes.PublishNode("n2");
  s.Wait(Seconds(2));
  EXPECT_TRUE(s.IsDrained("n2"));
}

TEST(Grants, APodGoesWhenAnyAmountUnderItShrinks) {
  for (const NodeGrant& smaller : {NodeGrant{1, 64, 1}, NodeGrant{2, 32, 1}, NodeGrant{2, 64, 0}}) {
    Scenario s({.dra = true});
    const LifePtr pod = s.Run(PodBuilder("pod").Cpus(2).Gpus(1));
    pod->job->job.per_node = smaller;
    pod->job->taken_back = s.timeline.Now();
    s.AwaitEmpty();
    EXPECT_THAT(pod->events, Contains(StartsWith("SlurmJobShrunk")));
    EXPECT_THAT(pod->events, Contains(StartsWith("SlurmNodeDrained")));
  }
}

TEST(Grants, AMemberResizedBeyondTheGrantGoesAlone) {
  Scenario s;
  const auto members = s.RunGang("gang", 2, PodBuilder(""));
  members[1]->may_be_evicted = true;
  members[1]->pod.requests["cpu"] = Quantity::Whole(2);
  s.kubernetes.Publish(members[1]);
  s.AwaitGone(members[1]);
  EXPECT_THAT(members[1]->events, Contains(StartsWith("ResizedBeyondPlaceholder")));
  EXPECT_FALSE(members[0]->pod.deletion_deadline);
}

TEST(Identity, NoRewritingOfTheCommentDisturbsAPodOrLeaksAJob) {
  const std::function<void(Job&)> rewrites[] = {
      [](Job& job) { job.comment += ",site:checked"; },
      [](Job& job) { job.comment = "[x] " + job.comment + " [y]"; },
      [](Job& job) { job.comment.resize(20); }, [](Job& job) { job.comment.clear(); }};
  for (const auto& rewrite : rewrites) {
    Scenario s;
    s.slurm.job_submit = rewrite;
    const LifePtr kept = s.Run(PodBuilder("kept"));
    const LifePtr deleted = s.Run(PodBuilder("deleted"));
    s.WhileBerthIsDown([&] { s.kubernetes.ForceDelete(deleted); });
    s.AwaitEnd(deleted->job);
    EXPECT_FALSE(kept->pod.deletion_deadline);
    s.kubernetes.Delete(kept);
    s.AwaitEmpty();
    EXPECT_THAT(s.slurm.history, SizeIs(2));
  }
}

TEST(Identity, AQueuedJobWithNoCommentIsReplacedAfterARestartAndNotDoubled) {
  Scenario s;
  const JobPtr blocker = s.FillCluster();
  const LifePtr pod = s.Create(PodBuilder("pod"));
  s.AwaitTold(pod, "is pending");
  const JobPtr first = s.LastJob();
  s.WhileBerthIsDown([&] { first->job.comment.clear(); });
  s.AwaitEnd(first);
  s.slurm.End(blocker, JobState::kCompleted);
  s.AwaitBound(pod);
}

TEST(Identity, PodsThatShareATagDoNotShareAJobThatHasLostItsComment) {
  Scenario s;
  s.slurm.job_submit = [](Job& job) { job.comment.clear(); };
  s.HoldBack<core::BindPod>();
  const LifePtr owner = s.Create(PodBuilder("owner"));
  s.Await("a Binding to be due", [&] { return s.Count<core::BindPod>() == 1; });
  const auto late = std::get<core::BindPod>(*std::ranges::find_if(
      s.berth.asked, [](auto& action) { return std::holds_alternative<core::BindPod>(action); }));
  LifePtr twin;
  s.WhileBerthIsDown([&] {
    Pod pod = PodBuilder("twin");
    for (int count = 0; TagOf(kInstallation, {pod.uid.value}) != s.LastJob()->job.tag; ++count) {
      pod.uid = {std::to_string(count)};
    }
    twin = s.Create(pod);
    s.HoldBack<core::ExplainPod>();
  });
  s.Await("both to be in doubt", [&] { return s.Count<core::ExplainPod>() == 2; });
  Link link(s.world, 1, s.LastJob());
  ASSERT_TRUE(calls::Perform(link, late).result);
  s.AwaitBound(twin);
  EXPECT_NE(twin->job, owner->job);
}

TEST(Identity, AJobThatCannotBeMarkedAtAllIsCancelledOnce) {
  Scenario s({.guarded = false});
  s.slurm.job_submit = [](Job& job) {
    job.comment.clear();
    job.tag = 4711;
  };
  const LifePtr pod = s.Create(PodBuilder("pod"));
  EXPECT_THAT(s.AwaitTold(pod, "job_submit plugins").reason.message, HasSubstr("lost both"));
  s.Wait(Seconds(600));
  ASSERT_THAT(s.slurm.history, SizeIs(1));
  EXPECT_EQ(s.LastJob()->job.state, JobState::kCancelled);
}

TEST(Identity, AMarkCopiedFromARunningPodsManifestDrainsNothing) {
  Scenario s;
  const LifePtr original = s.Run(PodBuilder("original"));
  const LifePtr copy = s.Create(PodBuilder("copy"));
  copy->pod.annotations = original->pod.annotations;
  copy->pod.node_name = original->pod.node_name;
  s.kubernetes.Publish(copy);
  s.slurm.End(original->job, JobState::kCancelled);
  s.Wait(Seconds(120));
  EXPECT_EQ(s.Count<core::DrainNode>(), 0);
  EXPECT_FALSE(copy->pod.deletion_deadline);
}

}  // namespace
}  // namespace berth::sim
