#include "e2e/gangs/fixture.h"

namespace berth::e2e {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;

// How a gang's allocation begins and ends. These run on both kinds of placeholder.
class Gangs : public GangTest {};

TEST_F(Gangs, NobodyIsBoundUntilThreeNodesAreFree) {
  const std::string on_n1 = Occupy("n1");
  Occupy("n3");
  Kubectl({"create", "-f", "examples/gang-job.yaml"});
  AwaitQueued(1);
  for (const Object& pod : Pods()) AwaitUnscheduled(NameOf(pod), OurJobs().at(0)["JobID"]);
  EXPECT_THAT(Each(Pods(), NodeOf), ElementsAre("", "", ""));

  Exec({"scancel", on_n1});
  Kubectl({"wait", "--for=condition=Complete", "--timeout=120s", "job/gang"});
  const std::vector<Object> pods = Pods();
  EXPECT_THAT(Each(pods, NodeOf), ElementsAre("n1", "n2", "n4"));
  EXPECT_EQ(Kubectl({"logs", NameOf(pods.at(2))}), "rank 2 on n4");
  AwaitJobState(ExpectOneAllocation(pods), "COMPLETED");
}

TEST_F(Gangs, TwoThatCompeteForTheSameNodesRunOneAfterTheOther) {
  MakePodGroup("a", 3);
  MakePodGroup("b", 3);
  std::vector<Pod> interleaved;
  for (int i = 0; i < 6; ++i) {
    interleaved.push_back(Member(i % 2 == 0 ? "a" : "b", i / 2).Request("cpu", "8"));
  }
  Create(interleaved);
  std::string winner;
  Await("one gang to be bound", [&] {
    for (const Object& pod : Pods()) {
      if (!NodeOf(pod).empty()) winner = pod.Label("app");
    }
    return !winner.empty();
  });
  const std::string loser = winner == "a" ? "b" : "a";
  ExpectOneAllocation(AwaitPods(winner, 3));
  EXPECT_THAT(Each(Pods("app=" + loser), NodeOf), ElementsAre("", "", ""));
  Kubectl({"delete", "pods", "--wait=false", "-l", "app=" + winner});
  ExpectOneAllocation(AwaitPods(loser, 3));
}

TEST_F(Gangs, PreemptionRemovesEveryMemberBeforeAnyNodeIsReused) {
  MakePodGroup("victim", 3);
  const std::string prefix = TempFile();
  std::vector<Pod> members;
  for (int i = 0; i < 3; ++i) {
    // As its container's first process the shell ignores SIGTERM. The last rank lives longest,
    // because a batch script runs only on the first node.
    const std::string pulse = prefix + "-pulse-" + std::to_string(i);
    members.push_back(Member("victim", i)
                          .Grace(2 + 3 * i)
                          .MountSharedFolder()
                          .Script("while :; do cat /proc/uptime >>" + pulse + "; sleep 0.1; done"));
  }
  Create(members);
  const std::vector<Object> pods = AwaitPods("victim", 3);
  const std::string job = ExpectOneAllocation(pods);

  Words preemptors;
  for (const std::string& node : Each(pods, NodeOf)) {
    preemptors.push_back(Sbatch({"--partition=high", "--exclusive", "--nodelist=" + node},
                                "cat /proc/uptime >" + prefix + "-start-" + node));
  }
  for (const std::string& preemptor : preemptors) AwaitJobState(preemptor, "COMPLETED");
  EXPECT_EQ(ShowJob(job)["JobState"], "PREEMPTED");
  for (int i = 0; i < 3; ++i) {
    AwaitGone(NameOf(pods[i]));
    const std::string last_pulse =
        Split(ReadFile(prefix + "-pulse-" + std::to_string(i)), '\n').back();
    EXPECT_LT(std::stod(last_pulse), std::stod(ReadFile(prefix + "-start-" + NodeOf(pods[i]))))
        << "rank " << i << " overlapped the job that preempted it";
  }
}

TEST_F(Gangs, AJobSurvivesTheEndOfItsAllocationAndItsRetryGetsANewOne) {
  MakeJob("train", 2, GangTemplate().Script("trap 'exit 1' TERM; sleep 3600 & wait"));
  const std::vector<Object> first = AwaitPods("train", 2);
  const std::string job = ExpectOneAllocation(first);
  const std::string owner = first[0]["/metadata/ownerReferences/0/uid"];
  Exec({"scancel", job});
  for (const Object& pod : first) AwaitGone(NameOf(pod));
  const std::vector<Object> retry = AwaitPods("train", 2);
  EXPECT_NE(ExpectOneAllocation(retry), job);
  EXPECT_EQ(retry[0]["/metadata/ownerReferences/0/uid"], owner);
}

TEST_F(Gangs, ARestartInTheMiddleOfBindingCompletesTheGang) {
  // A webhook that nobody serves makes the last member's Binding fail, as an outage would.
  const Words remove = {"kubectl", "delete", "--ignore-not-found", "validatingwebhookconfiguration",
                        Namespace()};
  Defer([=] { Exec(remove); });
  Apply(R"(apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: )" +
        Namespace() + R"(}
webhooks:
- name: outage.berth.test
  admissionReviewVersions: [v1]
  sideEffects: None
  clientConfig: {url: "https://127.0.0.1:1"}
  rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods/binding]}]
  matchConditions: [{name: last, expression: "request.name == 'halfway-2'"}])");
  Await("the API server to use the webhook", [&] {
    const std::string path = "/api/v1/namespaces/" + Namespace() + "/pods/halfway-2/binding";
    return Contains(TryKubectl({"create", "--raw", path + "?dryRun=All", "-f", "-"},
                               R"({"metadata": {"name": "halfway-2"}, "target": {"name": "n1"}})")
                        .err,
                    "outage.berth.test");
  });
  MakePodGroup("halfway", 3);
  Create({Member("halfway", 0), Member("halfway", 1), Member("halfway", 2)});
  const std::string job = JobOf(AwaitBound("halfway-0"));
  Kill("scheduler");
  ASSERT_EQ(NodeOf(GetPod("halfway-2")), "");

  Exec(remove);
  Start("scheduler");
  EXPECT_EQ(ExpectOneAllocation(AwaitPods("halfway", 3)), job);
  EXPECT_THAT(OurJobs(), SizeIs(1));
}

TEST_F(Gangs, AReplacedMemberTakesOverItsNode) {
  MakePodGroup("g", 3);
  Create({Member("g", 0), Member("g", 1), Member("g", 2)});
  const std::vector<Object> before = AwaitPods("g", 3);
  Kubectl({"delete", "pod", "g-1"});
  Create(Member("g", 1));
  const std::vector<Object> after = AwaitPods("g", 3);
  EXPECT_EQ(ExpectOneAllocation(after), JobOf(before[0]));
  EXPECT_EQ(after[0]["/metadata/uid"], before[0]["/metadata/uid"]);
}

// What makes pods a gang.
class Groups : public GangTest {
 protected:
  void MakeLeaderWorkerSet(const std::string& startup_policy) const {
    InstallCrds();
    Apply(
        "apiVersion: leaderworkerset.x-k8s.io/v1\nkind: LeaderWorkerSet\nmetadata: {name: llm}\n"
        "spec: {replicas: 2, leaderWorkerTemplate: {size: 2}, startupPolicy: " +
        startup_policy + "}");
  }

  void ExpectAJobEach(const std::string& name) const {
    const std::vector<Object> pods = AwaitPods(name, 2);
    EXPECT_NE(JobOf(pods[0]), JobOf(pods[1]));
  }
};

TEST_F(Groups, EachGroupOfALeaderWorkerSetIsAGangWithItsLeaderFirst) {
  MakeLeaderWorkerSet("LeaderCreated");
  Create({LwsPod(0, 1), LwsPod(1, 0), LwsPod(0, 0), LwsPod(1, 1)});
  EXPECT_NE(ExpectOneAllocation(AwaitPods("llm-0", 2)), ExpectOneAllocation(AwaitPods("llm-1", 2)));
}

TEST_F(Groups, ALeaderWorkerSetThatWaitsForAReadyLeaderIsRefused) {
  MakeLeaderWorkerSet("LeaderReady");
  Create(LwsPod(0, 0));
  AwaitEvent("llm-0", "SunkGangValidationFailed", "LeaderReady");
  EXPECT_THAT(OurJobs(), IsEmpty());
}

TEST_F(Groups, AParallelJobIsAGangOnlyWhenAskedOrConfigured) {
  MakeJob("loose", 2, Pod(""));
  ExpectAJobEach("loose");
  Restart("scheduler", "gangs: {jobs: always}");
  MakeJob("ganged", 2, Pod(""));
  ExpectOneAllocation(AwaitPods("ganged", 2));
  ExpectAJobEach("loose");
}

TEST_F(Groups, AMissingCrdBlocksOnlyThePodsThatNeedIt) {
  Exec({"kubectl", "delete", "--ignore-not-found", "-f", "e2e/gangs/crds.yaml"});
  Create({Member("g", 0), Member("g", 1), Pod("bystander")});
  AwaitRunning("bystander");
  AwaitUnscheduled("g-0", "PodGroup");
  EXPECT_THAT(OurJobs(), SizeIs(1));
  MakePodGroup("g", 2);
  ExpectOneAllocation(AwaitPods("g", 2));
}

TEST_F(Groups, AnOwnerThatBerthMayNotReadBlocksNoOtherPod) {
  const Words patch = {"kubectl", "patch", "clusterrole", "berth-workloads", "--patch"};
  const std::string rules =
      ApiGet("/apis/rbac.authorization.k8s.io/v1/clusterroles/berth-workloads")["/rules"];
  const auto grant = [=](const std::string& all) {
    Exec(Concat(patch, {"{\"rules\":" + all + "}"}));
  };
  Defer([=] { grant(rules); });
  std::string without_jobs = rules;
  grant(without_jobs.replace(rules.find("\"jobs\""), 6, "\"nothing\""));
  Await("Berth to lose its right", [] {
    return TryExec({"kubectl", "auth", "can-i", "get", "jobs",
                    "--as=system:serviceaccount:berth-system:berth-scheduler"})
        .out.starts_with("no");
  });

  MakeJob("unread", 2, GangTemplate());
  const std::string member = NameOf(AwaitPods("unread", 2, "Pending")[0]);
  AwaitUnscheduled(member, "forbidden");
  Create(Pod("bystander"));
  AwaitRunning("bystander");
  grant(rules);
  ExpectOneAllocation(AwaitPods("unread", 2));
}

class SegmentsOn2205 : public GangTest {};

TEST_F(SegmentsOn2205, ThePodSaysThatSlurmIsTooOld) {
  MakeJob("s", 2, Pod("").Sunk("segment", "2"));
  EXPECT_THAT(AwaitUnscheduled(NameOf(AwaitPods("s", 2, "Pending")[0]), "segment"),
              HasSubstr("24."));
  EXPECT_THAT(OurJobs(), IsEmpty());
}

class Segments : public GangTest {};

TEST_F(Segments, AGangWaitsForOneBlockThoughTwoNodesOfDifferentBlocksAreFree) {
  Occupy("n1");
  const std::string on_n4 = Occupy("n4");
  // Segments of one node may lie in different blocks, so it is the segment that decides below.
  MakeJob("across", 2, Pod("").Sunk("segment", "1").Script("true"));
  EXPECT_THAT(Each(AwaitPods("across", 2, "Succeeded"), NodeOf), ElementsAre("n2", "n3"));

  Kubectl({"create", "-f", "examples/nvlink-segment.yaml"});
  AwaitQueued(1);
  EXPECT_THAT(Each(Pods("job-name=segment"), NodeOf), ElementsAre("", ""));
  Exec({"scancel", on_n4});
  Kubectl({"wait", "--for=condition=Complete", "--timeout=120s", "job/segment"});
  EXPECT_THAT(Each(Pods("job-name=segment"), NodeOf), ElementsAre("n3", "n4"));
}

class Followers : public GangTest {
 protected:
  static Pod Following(const std::string& name, const std::string& job) {
    return Pod(name).Annotate("berth.slurm/parent-job", job);
  }
};

TEST_F(Followers, TheyWaitForRoomOnTheParentsNodesAndEndWithItAcrossARestart) {
  const std::string parent =
      Sbatch({"--nodelist=n2", "--cpus-per-task=7"}, "exec sleep 3600", 2002);
  AwaitJobState(parent, "RUNNING");
  Create(Following("first", parent));
  EXPECT_EQ(NodeOf(AwaitRunning("first")), "n2");
  Create(Following("second", parent));
  const std::string queued = AwaitPlaceholder("second")["JobID"];
  AwaitUnscheduled("second", queued);

  Stop("scheduler");
  Exec({"scancel", parent});
  Start("scheduler");
  AwaitGone("first");
  AwaitEvent("second", "SlurmParentJobEnded", parent);
  AwaitGone("second");
  Await("no placeholder to be left", [&] { return OurJobs().empty(); });
}

TEST_F(Followers, PolicyAppliesToWhatTheyInherit) {
  Restart("scheduler", "partitionAllowlist: [sandboxes]");
  const std::string parent = Sbatch({"--partition=hpc-prod"}, "exec sleep 3600", 2001);
  AwaitJobState(parent, "RUNNING");
  Create(Following("p", parent));
  EXPECT_THAT(AwaitUnscheduled("p", "partitionAllowlist"), HasSubstr("parent job " + parent));
  EXPECT_THAT(OurJobs(), IsEmpty());
}

}  // namespace
}  // namespace berth::e2e
