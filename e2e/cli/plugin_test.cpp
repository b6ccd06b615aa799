#include <gmock/gmock.h>

#include "e2e/cli/fixture.h"

namespace berth::e2e {
namespace {

TEST_F(Plugin, QueueAndWhyFollowAPodThroughSlurm) {
  const std::string blocker = Occupy("n1");
  Create({Pod("runs").Sunk("user-id", "2002").Sunk("partition", "hpc-prod"),
          Pod("waits").Sunk("user-id", "2001").Sunk("required-nodes", "n1"),
          Pod("refused").Sunk("account", "restricted"),
          Pod("other").Scheduler("default-scheduler")});
  const Object runs = AwaitRunning("runs");
  AwaitUnscheduled("waits", "(Resources)");
  const std::string refusal = AwaitUnscheduled("refused", "account");
  const std::string waiting_job = AwaitPlaceholder("waits")["JobID"];

  EXPECT_THAT(Exec(Berth("queue")),
              AllOf(ContainsRegex("runs +" + JobOf(runs) + " +hpc-prod +2002 +Running +- +- +" +
                                  NodeOf(runs)),
                    ContainsRegex("waits +" + waiting_job + " +all +2001 +Queued +Resources"),
                    ContainsRegex("refused +- +all +0 +Waiting"), Not(HasSubstr("other"))));
  EXPECT_THAT(Exec({"kubectl", "berth", "queue", "-A"}), ContainsRegex(Namespace() + " +runs"));
  const Object listed = Object::Parse(Exec(Berth("queue", {"-o", "json"})));
  EXPECT_EQ(listed["/items/2/jobId"], waiting_job);
  EXPECT_EQ(listed["/items/2/reason"], "Resources");

  EXPECT_THAT(Exec(Berth("why", {"waits"})), HasSubstr("the nodes it can use are busy"));
  EXPECT_THAT(Exec(Berth("why", {"pod/refused"})), HasSubstr(refusal));
  EXPECT_THAT(Exec(Berth("why", {"runs"})), HasSubstr("is running on " + NodeOf(runs)));
  EXPECT_THAT(Exec(Berth("why", {"other"})), HasSubstr("Slurm does not place it"));
  EXPECT_THAT(TryExec(Berth("why", {"nobody"})).err, HasSubstr("there is no pod nobody"));

  const Process watch(InCluster(Berth("queue", {"-w"})));
  AwaitOutput(watch, "Queued");
  Exec({"scancel", blocker});
  Await("the watch to show the start", [&] {
    return ::testing::Value(watch.OutputSoFar().out,
                            ContainsRegex("waits [^\n]* Running [^\n]* n1"));
  });
  Exec({"scancel", waiting_job});
  AwaitOutput(watch, "Deleted");
  EXPECT_THAT(Exec(Berth("why", {"waits"})), AllOf(HasSubstr("is gone"), HasSubstr(waiting_job)));
}

TEST_F(Plugin, NeedsOnlyTheKubeconfigOfAnOrdinaryUser) {
  const Words berth = AsUserWithRole("berth-user");
  EXPECT_EQ(
      Exec(Concat(berth, {"run", "-n", Namespace(), "-p", "slurm", "--keep", "echo", "-n", "hi"})),
      "hi");
  EXPECT_THAT(Exec(Concat(berth, {"queue"})), ContainsRegex("sandbox-[^\n]* sandboxes +0 "));
  EXPECT_THAT(Exec(Concat(berth, {"partitions"})), HasSubstr("sandboxes"));
  EXPECT_EQ(TryExec(Concat(berth, {"usage"})).status, 0);
  const Object gone = Object::Parse(
      Exec(Concat(berth, {"run", "-n", Namespace(), "-p", "slurm", "-ojson", "true"})));
  EXPECT_THAT(Policies(Namespace()), ::testing::SizeIs(1)) << "only that of the pod that was kept";
  Await("the job's pod to be found without a look at other namespaces",
        [&] { return Contains(Exec(Concat(berth, {"why", gone["/jobId"]})), gone["/name"]); });
  const Output everywhere = TryExec(Concat(berth, {"queue", "-A"}));
  EXPECT_EQ(everywhere.status, 1);
  EXPECT_THAT(everywhere.err, HasSubstr("cannot list resource"));
}

TEST_F(Plugin, HelpsAndCompletes) {
  EXPECT_THAT(Exec({"kubectl", "berth", "--help"}),
              ContainsRegex("queue.*why.*partitions.*usage.*run"));
  EXPECT_THAT(Exec({"kubectl", "berth", "run", "--help"}), HasSubstr("Examples:"));

  Create(Pod("trainer").Scheduler("default-scheduler"));
  const std::pair<Words, std::string> cases[] = {
      {{"q"}, "queue\n:4"},
      {{"run", "--pro"}, "--profile\n:4"},
      {{"run", "--profile", "s"}, "shared\nslurm\nstrict\n:4"},
      {{"run", "-a", "part"}, "partition=\n:6"},
      {{"why", "-n", Namespace(), ""}, "trainer\n:4"},
  };
  for (const auto& [words, choices] : cases) {
    EXPECT_EQ(Exec(Concat({"kubectl", "__complete", "berth"}, words)), choices);
  }
  EXPECT_EQ(Exec({"bash", "-c",
                  "source <(kubectl berth completion bash); COMP_WORDS=(kubectl-berth wh); "
                  "COMP_CWORD=1; _kubectl_berth; echo \"${COMPREPLY[*]}\""}),
            "why");
}

TEST_F(Plugin, InAPodItPrefersTheUsersKubeconfigAsKubectlDoes) {
  const std::string account = "/run/secrets/kubernetes.io/serviceaccount/";
  const std::string home = "/run/" + Namespace();
  Defer([] { Exec({"rm", "-r", "/run/secrets"}); });
  Exec({"install", "-D", StateFolder() + "/pki/ca.crt", account + "ca.crt"});
  Exec({"install", TempFile("expired"), account + "token"});
  Exec({"install", TempFile(Namespace()), account + "namespace"});
  const Words queue = {"env",
                       "--unset=KUBECONFIG",
                       "HOME=" + home,
                       "KUBERNETES_SERVICE_HOST=127.0.0.1",
                       "KUBERNETES_SERVICE_PORT=443",
                       "kubectl-berth",
                       "queue"};
  EXPECT_THAT(TryExec(queue).err, HasSubstr("Unauthorized"));
  Exec({"install", "-D", StateFolder() + "/admin.kubeconfig", home + "/.kube/config"});
  EXPECT_EQ(TryExec(queue).status, 0);
}

}  // namespace
}  // namespace berth::e2e
