// A waiting pod's job follows its edits.

#include <gmock/gmock.h>

#include "scheduler/sim/scenario.h"

namespace berth::sim {
namespace {

class QueuedEdits : public testing::Test {
 protected:
  JobPtr AwaitQueued(const LifePtr& pod) {
    s_.AwaitTold(pod, "is pending");
    return s_.LastJob();
  }

  void Edit(const LifePtr& pod, const std::string& name, const std::string& value) {
    pod->pod.annotations["sunk.coreweave.com/" + name] = value;
    s_.kubernetes.Publish(pod);
    s_.Wait(Seconds(2));
  }

  const JobRequest& RequestOnceBound(const LifePtr& pod) {
    s_.slurm.End(blocker_, JobState::kCompleted);
    s_.AwaitBound(pod);
    return pod->job->submission.request;
  }

  void RefuseQos(const std::string& qos) {
    s_.slurm.refusal = [qos](const JobRequest& request, bool) {
      return request.qos == qos ? "Invalid qos specification" : "";
    };
  }

  Scenario s_{{.has_partitions = true}};
  const JobPtr blocker_ = s_.FillCluster();
};

TEST_F(QueuedEdits, TheJobIsAmendedAndOutlastsARestart) {
  const LifePtr pod = s_.Create(PodBuilder("pod").Minutes(60));
  const JobPtr job = AwaitQueued(pod);
  Edit(pod, "partition", "east");
  Edit(pod, "timeout", "30");
  s_.AwaitTold(pod, "in partition east");
  s_.WhileBerthIsDown([] {});
  s_.Wait(Seconds(5));
  EXPECT_EQ(RequestOnceBound(pod).time_limit_minutes, 30);
  EXPECT_EQ(pod->job, job);
  EXPECT_EQ(s_.Count<core::AmendJob>(), 2);
}

TEST_F(QueuedEdits, AnEditOfSomethingElseCostsNoCall) {
  const LifePtr pod = s_.Create(PodBuilder("pod"));
  const JobPtr job = AwaitQueued(pod);
  pod->pod.labels["team"] = "a";
  s_.kubernetes.Publish(pod);
  RequestOnceBound(pod);
  EXPECT_EQ(pod->job, job);
  EXPECT_EQ(s_.Count<core::AmendJob>(), 0);
}

TEST_F(QueuedEdits, ASlipIsToldAndCostsNoPlace) {
  RefuseQos("hihg");
  const LifePtr pod = s_.Create(PodBuilder("pod"));
  const JobPtr job = AwaitQueued(pod);
  Edit(pod, "qos", "hihg");
  EXPECT_FALSE(s_.AwaitTold(pod, "edit to job 2: Invalid qos").waiting_helps);
  Edit(pod, "qos", "high");
  Edit(pod, "timeout", "soon");
  s_.AwaitTold(pod, "timeout is \"soon\"");
  Edit(pod, "timeout", "5");
  EXPECT_EQ(RequestOnceBound(pod).qos, "high");
  EXPECT_EQ(pod->job, job);
}

TEST_F(QueuedEdits, APodIsNotBoundOnTermsThatItNoLongerHas) {
  RefuseQos("hihg");
  const LifePtr pod = s_.Create(PodBuilder("pod"));
  const JobPtr job = AwaitQueued(pod);
  Edit(pod, "qos", "hihg");
  s_.slurm.End(blocker_, JobState::kCompleted);
  s_.AwaitEnd(job);
  s_.AwaitTold(pod, "Slurm rejected the placeholder job: Invalid qos");
  EXPECT_FALSE(pod->job);
}

TEST_F(QueuedEdits, WhatSlurmCannotChangeTakesANewJob) {
  const LifePtr pod = s_.Create(PodBuilder("pod").Account("research"));
  const JobPtr job = AwaitQueued(pod);
  Edit(pod, "exclusive", "none");
  s_.AwaitEvent(pod, "loses the place of job 2");
  Edit(pod, "account", "");
  s_.AwaitEvent(pod, "loses the place of job 3");
  s_.Refuse(Write::kAmend, "this site allows no edits");
  Edit(pod, "qos", "high");
  const JobRequest& request = RequestOnceBound(pod);
  EXPECT_EQ(request.sharing, Sharing::kNobody);
  EXPECT_EQ(request.account + "/" + request.qos, "/high");
}

TEST_F(QueuedEdits, AnEditWhileBerthIsDownIsNotMissed) {
  const LifePtr pod = s_.Create(PodBuilder("pod"));
  AwaitQueued(pod);
  s_.WhileBerthIsDown([&] { Edit(pod, "account", "research"); });
  EXPECT_EQ(RequestOnceBound(pod).account, "research");
}

TEST_F(QueuedEdits, AGangsJobFollowsOnceItsMembersAgree) {
  const auto gang = s_.CreateGang("gang", 2, PodBuilder(""));
  const JobPtr job = AwaitQueued(gang[0]);
  Edit(gang[0], "account", "research");
  s_.AwaitTold(gang[0], "its account differs");
  Edit(gang[1], "account", "research");
  EXPECT_EQ(RequestOnceBound(gang[1]).account, "research");
  EXPECT_EQ(gang[1]->job, job);

  s_.WhileBerthIsDown([] {});
  s_.kubernetes.Delete(gang[1]);
  EXPECT_EQ(s_.Run(PodBuilder("new").InGang("gang", 1).Account("research"))->job, job);
}

TEST_F(QueuedEdits, APooledPodMovesToAnotherPool) {
  const LifePtr pod = s_.Create(PodBuilder("pod").InPool(100));
  AwaitQueued(pod);
  Edit(pod, "account", "research");
  EXPECT_EQ(RequestOnceBound(pod).account, "research");
}

}  // namespace
}  // namespace berth::sim
