// A pod runs only where its node can be held, and only Berth can end the hold.

#include <gmock/gmock.h>

#include "scheduler/sim/pod_builder.h"
#include "scheduler/sim/scenario.h"

namespace berth::sim {
namespace {

// As somebody on the network would, who has overheard the job's own requests.
core::AnswerHold AskAbout(Scenario& s, const SlurmJob& job, JobId id, HoldQuery query = {}) {
  query.nonce = job.Variable("SPANK_BERTH_NONCE");
  s.berth.Deliver(core::HoldAsked{0, job.mark->key, id, query});
  return s.berth.hold_answer.value();
}

TEST(Holds, AJobsSecretIsToldToNobodyUntilItsPodHasStopped) {
  Scenario s;
  const LifePtr pod = s.Run(PodBuilder("pod"));
  const SlurmJob& job = *pod->job;
  ASSERT_FALSE(job.IsReleasedBy(""));
  for (int leader = 0; leader < 2; ++leader) {
    for (const JobId id : {job.job.id, JobId{999}}) {
      EXPECT_FALSE(job.IsReleasedBy(AskAbout(s, job, id).proof));
    }
    s.WhileBerthIsDown([] {});
    s.Wait(Seconds(1));
  }
  s.kubernetes.Stop(pod, 0);
  s.AwaitEnd(pod->job);
  EXPECT_FALSE(s.IsDrained("n1"));
  EXPECT_TRUE(job.IsReleasedBy(AskAbout(s, job, job.job.id).proof));
}

TEST(Holds, NorWhileItsJobWaitsToBeAdopted) {
  Scenario s;
  s.FillCluster();
  s.AwaitTold(s.Create(PodBuilder("pod")), "is pending");
  const SlurmJob& job = *s.LastJob();
  s.HoldBack<core::LookUpName>();
  s.WhileBerthIsDown([] {});
  s.Wait(Seconds(1));
  for (const JobId id : {job.job.id, JobId{999}}) EXPECT_EQ(AskAbout(s, job, id).proof, "");
}

TEST(Holds, AGangsNextJobHasAnotherSecret) {
  Scenario s;
  const auto first = s.RunGang("gang", 2, PodBuilder(""));
  for (const LifePtr& member : first) s.kubernetes.Delete(member);
  s.AwaitEnd(first[0]->job);
  const auto second = s.RunGang("gang", 2, PodBuilder(""));
  const std::string old = AskAbout(s, *first[0]->job, first[0]->job->job.id).proof;
  EXPECT_TRUE(first[0]->job->IsReleasedBy(old));
  EXPECT_FALSE(second[0]->job->IsReleasedBy(old));
}

TEST(Holds, NobodyCanSayForAScriptThatThePrologIsOver) {
  Scenario s(
      {.guarded = false, .has_prolog = true, .reports_prolog = false, .least_prolog = Seconds(60)});
  const auto gang = s.CreateGang("gang", 2, PodBuilder(""));
  s.AwaitTold(gang[0], "waiting for the Prolog to end");
  const SlurmJob& job = *s.LastJob();
  const std::string of_n1 = ProofOfStart(job.Variable("SPANK_BERTH_START"), job.job.id, "n1");
  for (const char* node : {"", "n1", "n2", "n3"}) {
    for (const std::string& proof : {std::string(), of_n1}) {
      AskAbout(s, job, job.job.id, {.started_on = node, .proof = proof});
    }
  }
  s.Wait(Seconds(30));
  EXPECT_EQ(gang[0]->job, nullptr);
  s.AwaitBound(gang[0]);
}

TEST(Holds, WithNoGuardPodsWaitUntilThereIsOne) {
  for (const auto kind : {std::optional<PlaceholderKind>(), {PlaceholderKind::kAllocation}}) {
    Scenario s({.config = {.placeholder = {kind}}});
    const LifePtr seated = s.Run(PodBuilder("seated").InPool(100));
    s.slurm.reconfigure = [](SlurmSettings& settings) { settings.epilogs.clear(); };
    s.Wait(Seconds(2));
    const LifePtr pods[] = {s.Create(PodBuilder("lone")),
                            s.Create(PodBuilder("guest").InPool(100))};
    for (const LifePtr& pod : pods) {
      EXPECT_FALSE(s.AwaitTold(pod, "or set placeholder.kind: batch").waiting_helps);
      EXPECT_FALSE(pod->pod.called_unschedulable);
    }
    EXPECT_EQ(s.slurm.history.size(), 1U);
    s.slurm.reconfigure = nullptr;
    for (const LifePtr& pod : pods) s.AwaitBound(pod);
    EXPECT_FALSE(seated->pod.deletion_deadline);
  }
}

// Partition `top` has the first nodes, and its jobs suspend those of `all`.
void SuspendForTop(Scenario& s, int nodes) {
  for (int i = 0; i < nodes; ++i) s.slurm.nodes.at(kNodeNames[i]).partitions = {"all", "top"};
  s.slurm.reconfigure = [](SlurmSettings& settings) {
    settings.partitions = {{.name = "all", .suspension = Suspension::kForHigherTier},
                           {.name = "top", .tier = 9}};
  };
  s.Wait(Seconds(2));
}

TEST(Suspension, APodKeepsOffJustTheNodesThatAHigherTierShares) {
  Scenario s;
  const LifePtr earlier = s.Run(PodBuilder("earlier").InPool(100));
  ASSERT_EQ(earlier->pod.node_name, "n1");
  SuspendForTop(s, 3);
  EXPECT_EQ(s.Run(PodBuilder("lone"))->pod.node_name, "n4");
  EXPECT_EQ(s.Run(PodBuilder("pooled").InPool(100))->pod.node_name, "n4");
  SuspendForTop(s, 4);
  const LifePtr barred = s.Create(PodBuilder("barred"));
  EXPECT_FALSE(s.AwaitTold(barred, "suspended in partition all for one in top").waiting_helps);
  EXPECT_FALSE(earlier->pod.deletion_deadline);
}

TEST(Suspension, AQueuedJobIsGivenBackOnceItsPartitionIsTimeSliced) {
  Scenario s;
  s.FillCluster();
  const LifePtr pod = s.Create(PodBuilder("pod"));
  s.AwaitTold(pod, "is pending");
  s.slurm.reconfigure = [](SlurmSettings& settings) {
    settings.partitions = {{.name = "all", .suspension = Suspension::kTimeSliced}};
  };
  s.AwaitTold(pod, "time slices in partition all");
  s.AwaitEnd(s.LastJob());
  EXPECT_TRUE(pod->exists);
}

TEST(Suspension, AQosIsJudgedWhetherThePodNamesItOrSlurmChoosesIt) {
  Scenario s;
  s.slurm.reconfigure = [](SlurmSettings& settings) { settings.suspendable_qos = {"low"}; };
  s.Wait(Seconds(2));
  const LifePtr named = s.Create(PodBuilder("named").Annotate("sunk.coreweave.com/qos", "LOW"));
  s.AwaitTold(named, "suspended under QOS low");
  EXPECT_THAT(s.slurm.history, testing::IsEmpty());

  s.slurm.job_submit = [](Job& job) { job.qos = "low"; };
  for (const Pod& shape : {Pod(PodBuilder("lone")), Pod(PodBuilder("pooled").InPool(100))}) {
    const LifePtr pod = s.Create(shape);
    s.AwaitTold(pod, "suspended under QOS low");
    EXPECT_EQ(pod->job, nullptr);
  }
}

}  // namespace
}  // namespace berth::sim
