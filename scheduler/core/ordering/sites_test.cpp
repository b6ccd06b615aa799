// Whatever a site's rules are, and whatever its users apply, Slurm is not flooded with jobs.

#include <gmock/gmock.h>

#include "scheduler/sim/scenario.h"

namespace berth::sim {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::SizeIs;

constexpr std::string_view kUserKey = "sunk.coreweave.com/user-id";

PodBuilder OfUser(const std::string& name, const std::string& user) {
  return PodBuilder(name).Annotate(kUserKey, user);
}

Pod OwnedBy(Pod pod, const std::string& kind, const std::string& name) {
  pod.controller = {"apps/v1", kind, name, name};
  return pod;
}

TEST(Rejections, EqualRequestsShareTheAnswerAndOnlyTestsRenewIt) {
  Scenario s;
  s.slurm.refusal = [](const JobRequest& request, bool) {
    return request.account == "bad" ? "no such node" : "";
  };
  const auto pods = s.CreateMany(12, PodBuilder("").Account("bad"));
  for (const LifePtr& pod : pods) s.AwaitTold(pod, "no such node");
  s.Run(PodBuilder("good"));
  s.kubernetes.CutOffKubelet("n4");
  s.Wait(Seconds(600));
  EXPECT_LE(s.slurm.refused_submissions, 4);
  EXPECT_LE(s.Count<core::RetestJob>(), 70);

  s.slurm.refusal = nullptr;
  s.AwaitBound(pods.front());
}

TEST(Rejections, ATestThatWronglyPassesCostsEverFewerJobs) {
  Scenario s;
  s.slurm.refusal = [](const JobRequest&, bool only_test) { return only_test ? "" : "no"; };
  s.CreateMany(12, PodBuilder(""));
  s.Wait(Seconds(1200));
  EXPECT_LE(s.slurm.refused_submissions, 17);
}

TEST(Rejections, ATestThatRefusesWhatSlurmWouldQueueDoesNotHoldThePod) {
  Scenario s;
  s.slurm.refusal = [](const JobRequest&, bool) { return "invalid account"; };
  const LifePtr pod = s.Create(PodBuilder("pod"));
  s.AwaitTold(pod, "invalid account");
  s.slurm.refusal = [](const JobRequest&, bool only_test) {
    return only_test ? "nodes are busy" : "";
  };
  s.AwaitBound(pod);
}

TEST(Rejections, JobsThatEndBeforeTheirPodIsBoundBecomeRare) {
  Scenario s({.has_prolog = true, .least_prolog = Seconds(5)});
  s.Create(PodBuilder("pod"));
  for (int second = 0; second < 1200; ++second) {
    s.Wait(Seconds(1));
    s.slurm.End(s.LastJob(), JobState::kFailed);
  }
  EXPECT_LE(s.slurm.history.size(), 12U);
}

TEST(OwnerPauses, PodsThatDieAsTheyStartAreReplacedEverMoreSlowlyUntilOneLives) {
  Scenario s;
  const auto replace = [&] {
    return s.Create(
        OwnedBy(PodBuilder(fmt::format("pod-{}", s.slurm.history.size())), "ReplicaSet", "web"));
  };
  const Time began = s.timeline.Now();
  LifePtr pod;
  while (s.timeline.Now() < began + Seconds(600)) {
    s.AwaitBound(pod = replace());
    s.kubernetes.DeclareFailed(pod);
    s.kubernetes.Stop(pod, 1);
  }
  EXPECT_LE(s.slurm.history.size(), 16U);
  pod = replace();
  EXPECT_EQ(s.AwaitTold(pod, "pods of ReplicaSet default/web keep failing").reason.cause,
            Cause::kOwnerPaused);
  s.Run(OwnedBy(PodBuilder("stranger"), "ReplicaSet", "other"));
  EXPECT_FALSE(pod->job);

  s.AwaitBound(pod);
  s.Wait(Seconds(20));
  s.kubernetes.Delete(pod);
  s.AwaitBound(pod = replace());
  EXPECT_THAT(pod->events, testing::Not(Contains(HasSubstr("SlurmBackOff"))));
}

TEST(Turns, ThrottledUsersAreToldAndHoldNobodyBack) {
  Scenario s({.limits_rate = true});
  s.berth.holds_back = [](const core::Action& action) {
    const auto* submit = std::get_if<core::SubmitJob>(&action);
    return submit != nullptr && submit->submission.request.user_id < 2000;
  };
  std::vector<LifePtr> throttled;
  for (int i = 0; i < 12; ++i) {
    throttled.push_back(s.Create(OfUser(fmt::format("pod-{}", i), std::to_string(1000 + i % 6))));
  }
  s.Run(OfUser("other", "2000"));
  for (const LifePtr& pod : throttled)
    EXPECT_EQ(s.AwaitTold(pod, "has throttled user-id 100").reason.cause, Cause::kThrottled);
  EXPECT_EQ(s.Count<core::SubmitJob>(), 7);
  s.ReleaseAll();
  for (const LifePtr& pod : throttled) s.AwaitBound(pod);
}

TEST(Turns, OneUsersBurstDoesNotGoBeforeAnothersPod) {
  Scenario s;
  s.HoldBack<core::SubmitJob>();
  s.CreateMany(40, OfUser("", "1"));
  s.Wait(Seconds(1));
  const LifePtr other = s.Create(OfUser("other", "2"));
  s.Wait(Seconds(1));
  s.ReleaseAll();
  s.AwaitBound(other);
  EXPECT_LE(other->job->job.id.value, 10U);
}

TEST(Prologs, AGangWaitsForEveryScriptWhereSlurmDoesNotReportTheProlog) {
  Scenario s(
      {.guarded = false, .has_prolog = true, .reports_prolog = false, .least_prolog = Seconds(60)});
  const auto members = s.CreateGang("gang", 2, PodBuilder(""));
  s.AwaitTold(members[0], "waiting for the Prolog to end");
  // One node that calls again and again is not two.
  for (int i = 0; i < 3; ++i) s.slurm.ask_hold(*s.LastJob(), "n1", [](auto) {});
  s.Wait(Seconds(30));
  EXPECT_FALSE(members[0]->job);
  s.WhileBerthIsDown([&] { s.Wait(Seconds(120)); });
  s.AwaitBound(members[0]);
  EXPECT_THAT(s.slurm.history, SizeIs(1));
}

TEST(Prologs, AJobWhoseScriptNeverCallsIsGivenBack) {
  Scenario s({.config = {.scheduler = {.node_wait_timeout = Seconds(30)}},
              .guarded = false,
              .has_prolog = true,
              .reports_prolog = false,
              .least_prolog = Seconds(3600)});
  s.AwaitTold(s.Create(PodBuilder("pod")), "can reach placeholder.holdUrl");
}

TEST(Room, WhereSlurmHandsOutWhatIsTakenAPodMovesToAnotherNode) {
  Scenario s({.oversubscribes = true});
  s.Run(PodBuilder("first").Cpus(3));
  EXPECT_EQ(s.Run(PodBuilder("second").Cpus(3))->pod.node_name, "n2");
  EXPECT_LE(s.slurm.history.size(), 4U);
}

TEST(Plugins, PolicyJudgesThePartitionThatWasGranted) {
  Scenario s({.config = {.partition_allowlist = {"all"}}});
  s.slurm.job_submit = [](Job& job) { job.partition = "private"; };
  s.Wait(Seconds(2));
  const LifePtr pod = s.Create(PodBuilder("pod"));
  EXPECT_FALSE(s.AwaitTold(pod, "its partition is \"private\"").waiting_helps);
  EXPECT_EQ(s.LastJob()->submission.request.partition, "");
  s.AwaitEnd(s.slurm.history.front());
  EXPECT_FALSE(pod->job);
}

TEST(Plugins, AQueuedPodShowsItsJobsSystemComment) {
  Scenario s;
  s.FillCluster();
  s.slurm.job_submit = [](Job& job) { job.remark = "held until the scratch disk is back"; };
  s.AwaitTold(s.Create(PodBuilder("pod")), "Slurm says: held until the scratch disk is back");
}

TEST(Users, AnUnknownOneCostsOneJobAndRunsOnceItIsKnown) {
  Scenario s;
  s.FillCluster();
  s.slurm.job_submit = [&](Job& job) {
    if (s.world.users.empty()) job.remark = "slurm_cred_create failure, holding job.";
  };
  s.Wait(Seconds(2));
  const LifePtr pod = s.Create(OfUser("pod", "3001"));
  s.AwaitTold(pod, "slurm.users");
  s.AwaitTold(s.Create(OfUser("second", "3001")), "user-id 3001, which is unknown");
  s.Wait(Seconds(600));
  EXPECT_THAT(s.slurm.history, SizeIs(2));
  s.world.users[{"3001"}] = {3001, 100};
  s.AwaitTold(pod, "is pending");
}

TEST(Users, ANameGivesTheUserAndItsGroup) {
  Scenario s;
  const LifePtr pod = s.Create(OfUser("pod", "alice"));
  s.AwaitTold(pod, "knows no such user");
  s.world.users[{"alice"}] = {2001, 100};
  s.AwaitBound(pod);
  EXPECT_EQ(std::pair(pod->job->job.user_id, pod->job->job.group_id), std::pair(2001U, 100U));
}

TEST(Owners, ManyPodsShareAReadAndABarePodNeedsNone) {
  Scenario s;
  s.Run(PodBuilder("bare"));
  EXPECT_EQ(s.Count<core::ReadOwner>(), 0);
  s.kubernetes.owners["set"] = {.controller = OwnerReference{"apps/v1", "Deployment", "web"}};
  s.kubernetes.owners["web"].annotations[std::string(kUserKey)] = "7";
  s.HoldBack<core::ReadOwner>();
  std::vector<LifePtr> pods;
  for (int i = 0; i < 10; ++i)
    pods.push_back(s.Create(OwnedBy(PodBuilder(fmt::format("pod-{}", i)), "ReplicaSet", "set")));
  s.Wait(Seconds(1));
  s.ReleaseAll();
  for (const LifePtr& pod : pods) {
    s.AwaitBound(pod);
    EXPECT_EQ(pod->job->job.user_id, 7U);
  }
  EXPECT_LE(s.Count<core::ReadOwner>(), 4);

  s.kubernetes.owners["web"].annotations[std::string(kUserKey)] = "8";
  EXPECT_EQ(s.Run(OwnedBy(PodBuilder("later"), "ReplicaSet", "set"))->job->job.user_id, 8U);
}

TEST(Owners, ARingEndsAndAMissingOwnerIsWarnedOf) {
  Scenario s;
  s.kubernetes.owners["ring"] = {.controller = OwnerReference{"apps/v1", "ReplicaSet", "ring"}};
  s.Run(OwnedBy(PodBuilder("pod"), "ReplicaSet", "ring"));
  s.AwaitEvent(s.Run(OwnedBy(PodBuilder("stray"), "JobSet", "gone")),
               "Annotations on the pod's JobSet, if any, are ignored");
}

TEST(Autoscalers, OnlyWantOfRoomIsCalledUnschedulableUnlessTheSiteSaysOtherwise) {
  for (const bool spares : {false, true}) {
    Scenario s(spares ? Site() : Site{.config = {.scheduler = {.spares_autoscalers = false}}});
    const JobPtr parent = s.FillCluster();
    const LifePtr queued = s.Create(PodBuilder("queued"));
    const LifePtr sandbox = s.Create(PodBuilder("sandbox")
                                         .Following(parent->job.id)
                                         .Annotate(names::kParentPlacement, "beside"));
    const LifePtr invalid = s.Create(PodBuilder("invalid").Grace(Seconds(99)));
    for (const LifePtr& pod : {queued, sandbox}) s.AwaitTold(pod, "is pending");
    s.AwaitTold(invalid, "is 99");
    EXPECT_TRUE(queued->pod.called_unschedulable);
    EXPECT_EQ(sandbox->pod.called_unschedulable, !spares);
    EXPECT_EQ(invalid->pod.called_unschedulable, !spares);
  }
}

}  // namespace
}  // namespace berth::sim
