// Berth as pods, from the real image and chart. Each test starts from `./dev up --helm`.
#include <gmock/gmock.h>

#include "e2e/helm/fixture.h"
#include "e2e/support/manual.h"

namespace berth::e2e {
namespace {

using testing::HasSubstr;
using testing::Not;

std::string Certificate() {
  return AtHome({"get", "secret", "berth-webhook", "-ojsonpath={.data}"});
}

std::string Leader() {
  return AtHome({"get", "lease", "berth", "-ojsonpath={.spec.holderIdentity}"});
}

class Helm : public ChartTest {
 protected:
  void SetUp() override {
    Defer([] { Install(); });
    ChartTest::SetUp();
  }

  static void ExpectNothingLeft() {
    Await("the release's objects to go", [] {
      const std::string left = AtHome(
          {"get", "-oname",
           "all,configmaps,secrets,leases,serviceaccounts,roles,rolebindings,pdb,clusterroles,"
           "clusterrolebindings,mutatingwebhookconfigurations,validatingwebhookconfigurations,"
           "validatingadmissionpolicies,validatingadmissionpolicybindings,"
           "mutatingadmissionpolicies,mutatingadmissionpolicybindings"});
      if (Contains(left, "berth")) throw Failure(left);
      return true;
    });
    EXPECT_THAT(Queue(), testing::IsEmpty());
    EXPECT_THAT(Exec({"sinfo", "--noheader", "--format=%T"}), "idle");
  }
};

TEST_F(Helm, SchedulesAPodAsItsUserAndPassesItsOwnTest) {
  RunAndCancelAPodOfUser2001();
  const Output test = TryHelm({"test", "berth", "--logs"});
  EXPECT_EQ(test.status, 0) << test.out << test.err;
  EXPECT_THAT(test.out, HasSubstr("answering at 2 address"));
  EXPECT_THAT(test.out, HasSubstr("built for " + SlurmRelease()));
  EXPECT_THAT(AtHome({"logs", "-lapp.kubernetes.io/name=berth", "--tail=-1"}),
              Not(HasSubstr("forbidden")));
}

TEST_F(Helm, TheAgentPinsPodsWhereThereIsNriAndElsewhereTheyHaveLimits) {
  const bool has_nri = Contains(ReadFile(StateFolder() + "/settings"), "NRI=1");
  Await("doctor to say so", [&] {
    return Contains(
        TryHelm({"test", "berth", "--logs"}).out,
        has_nri ? "cores on n1, n2, n3, n4" : "no NRI, so pods have only limits on n1, n2, n3, n4");
  });
  Create(Pod("p").Request("cpu", "100m").Annotate("berth.slurm/pool", "true"));
  AwaitRunning("p");
  EXPECT_EQ(Kubectl({"exec", "p", "--", "sh", "-c",
                     "cd /sys/fs/cgroup; cat cpu.max cpu/cpu.cfs_quota_us 2>&- | cut -d' ' -f1"}),
            has_nri ? "100000" : "10000");
}

TEST_F(Helm, EveryNodeReachesTheLeaderThroughTheHoldService) {
  const std::string address =
      AtHome({"get", "service", "berth-hold", "-ojsonpath={.spec.clusterIP}"});
  for (const char* node : {"n1", "n2", "n3", "n4"}) {
    Await(std::string("the leader's answer on ") + node, [&] {
      return Exec({"--node", node, "curl", "-sS", "--max-time", "3",
                   address + ":8081/v1/hold/nobody/1"}) == "released";
    });
  }
}

TEST_F(Helm, AnUpgradeKeepsTheRunningPodTheQueuedOneAndTheCertificate) {
  const auto whole_node = [](const std::string& name) {
    return Pod(name).Sunk("required-nodes", "n1").Sunk("exclusive", "none");
  };
  Create(whole_node("running"));
  const Object running = AwaitRunning("running");
  Create(whole_node("queued"));
  const std::string queued_job = AwaitPlaceholder("queued")["JobID"];
  const std::string certificate = Certificate();
  const std::string leader = Leader();

  Install({"--set", "scheduler.config.scheduler.pollInterval=500ms"});
  Await("a new leader", [&] { return !Leader().empty() && Leader() != leader; });
  EXPECT_TRUE(Certificate() == certificate);
  EXPECT_EQ(GetPod("running")["/status/phase"], "Running");
  EXPECT_EQ(ShowJob(JobOf(running))["JobState"], "RUNNING");
  Delete("running");
  EXPECT_EQ(JobOf(AwaitRunning("queued")), queued_job);
  AwaitSacct(JobOf(running), "COMPLETED");
}

TEST_F(Helm, AChangeOfScopeMovesTheRightsAndLeavesRunningPodsAlone) {
  const std::string outside = NewNamespace();
  Create(Pod("old").Namespace(outside));
  const Object old = AwaitRunning(outside + "/old");

  Install({"--set", "scheduler.scope.type=namespace,scheduler.scope.namespaces=" + Namespace()});
  EXPECT_EQ(TryExec({"kubectl", "auth", "can-i", "list", "pods", "-n", outside, "--as",
                     "system:serviceaccount:berth-system:berth-scheduler"})
                .out,
            "no\n");
  Create(Pod("new").Namespace(outside));
  RunAndCancelAPodOfUser2001();
  EXPECT_EQ(TryHelm({"test", "berth"}).status, 0);
  EXPECT_EQ(NodeOf(GetPod(outside + "/new")), "");
  EXPECT_EQ(ShowJob(JobOf(old))["JobState"], "RUNNING");

  Install();
  AwaitRunning(outside + "/new");
  Delete(outside + "/old");
  AwaitSacct(JobOf(old), "COMPLETED");
}

TEST_F(Helm, WorksWithMungeAndAConfigMapThatLibslurmWouldRefuse) {
  // The controller keeps auth/slurm, and takes munge beside it.
  Start("munge");
  ReconfigureSlurm(
      {"AuthAltTypes=auth/munge", "AuthInfo=use_client_ids,socket=/run/munge/munge.socket.2"});
  AtHome(
      {"create", "configmap", "slurm-conf",
       "--from-literal=slurm.conf=ClusterName=local\nSlurmctldHost=control\nSlurmUser=nobody-here\n"
       "AuthType=auth/munge\nKeyOfALaterRelease=yes\nPluginDir=/absent\n"});
  Defer([] { AtHome({"delete", "configmap", "slurm-conf"}); });
  Install({"--set",
           "slurm.auth.type=munge,slurm.auth.secretKey=slurm.key,"
           "slurm.confConfigMap=slurm-conf"});
  RunAndCancelAPodOfUser2001();
  Install();
}

TEST_F(Helm, UninstallWaitsForPodsToBeGoneAndThenLeavesNothing) {
  EXPECT_EQ(TryHelm({"test", "berth"}).status, 0);
  Create(Pod("p"));
  AwaitRunning("p");
  const Output refused = TryHelm({"uninstall", "berth"});
  EXPECT_NE(refused.status, 0);
  EXPECT_THAT(refused.out + refused.err, HasSubstr("still has placeholders"));
  EXPECT_EQ(GetPod("p")["/status/phase"], "Running");

  Delete("p");
  AwaitGone("p");
  const Output removed = TryHelm({"uninstall", "berth", "--wait"});
  EXPECT_EQ(removed.status, 0) << removed.out << removed.err;
  ExpectNothingLeft();
}

TEST_F(Helm, UninstallCanEvictInstead) {
  Install({"--set", "uninstall.pods=evict"});
  Create(Pod("running").Sunk("required-nodes", "n1"));
  AwaitRunning("running");
  Create(Pod("queued").Sunk("required-nodes", "n1").Sunk("exclusive", "none"));
  AwaitPlaceholder("queued");
  const Output removed = TryHelm({"uninstall", "berth", "--wait"});
  EXPECT_EQ(removed.status, 0) << removed.out << removed.err;
  EXPECT_FALSE(GetPod("running").Exists());
  ExpectNothingLeft();
}

TEST_F(Helm, TakesTheSitesUsersFromAConfigMap) {
  AtHome({"create", "configmap", "users", "--from-literal=group=root:x:0:\nlab:x:2002:\n",
          "--from-literal=passwd=root:x:0:0::/:/bin/false\nalice:x:2001:2002::/:/bin/false\n"});
  Defer([] { AtHome({"delete", "configmap", "users"}); });
  Install({"--set", "slurm.users.configMap=users,doctor.user=alice"});
  Create(Pod("p").Sunk("user-id", "alice"));
  const Record job = AwaitSacct(JobOf(AwaitRunning("p")), "RUNNING");
  EXPECT_EQ(job["UID"] + " " + job["GID"], "2001 2002");
  EXPECT_THAT(TryHelm({"test", "berth", "--logs"}).out, HasSubstr("Berth knows user \"alice\""));
  Install();
}

TEST_F(Helm, TheChangelogsCopyOfDoctorListsANamespaceWithNoUser) {
  Create(Pod("p").Sunk("user-id", "2001"));
  AwaitBound("p");
  SetUsers("");
  const std::string image = AtHome({"get", "deployment", "berth-scheduler",
                                    "-ojsonpath={.spec.template.spec.containers[0].image}"});
  EXPECT_THAT(Exec({"env", "NEW_IMAGE=" + image, "bash", "-ec",
                    CodeIn("CHANGELOG.md", "sh", "Before you upgrade")}),
              HasSubstr(Namespace() + " (no user; its pods are \"2001\")"));
}

}  // namespace
}  // namespace berth::e2e
