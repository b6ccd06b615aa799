#include <gmock/gmock.h>

#include "e2e/support/fixture.h"

namespace berth::e2e {
namespace {

using ::testing::AllOf;
using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::Not;

const std::string kIdle = "trap 'exit 0' TERM; echo ready; sleep 3600 & wait";

class Plugin : public ClusterTest {
 protected:
  Words Berth(const std::string& command, const Words& arguments = {}) const {
    return Concat({"kubectl", "berth", command, "-n", Namespace()}, arguments);
  }

  // Fills a node, and returns the job that does.
  static std::string Occupy(const std::string& node) {
    std::string job = Sbatch({"--exclusive", "--nodelist=" + node, "--time=30"});
    AwaitJobState(job, "RUNNING");
    return job;
  }

  static void AwaitOutput(const Process& process, const std::string& text) {
    Await("the output '" + text + "'", [&] { return Contains(process.OutputSoFar().out, text); });
  }

  static std::vector<Object> Policies(const std::string& ns) {
    return ApiGet("/apis/networking.k8s.io/v1/namespaces/" + ns + "/networkpolicies").Items();
  }
};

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

TEST_F(Plugin, RunPassesOnOutputAndStatusAndCleansUp) {
  // containerd 1.6 drops the output that it has not read by the time a container exits.
  const Output output =
      TryExec(Berth("run", {"--profile", "slurm", "--annotation", "user-id=2001", "-a",
                            "partition=high", "--env", "WHO=$(me)", "--", "sh", "-c",
                            "echo \"$WHO\" '$$'; seq 20000; printf end; sleep 2; exit 7"}));
  std::string expected = "$(me) $$\n";
  for (int i = 1; i <= 20000; ++i) expected += std::to_string(i) + "\n";
  EXPECT_TRUE(output.out == expected + "end") << output.out.substr(0, 200) << output.err;
  EXPECT_EQ(output.status, 7);
  EXPECT_THAT(output.err, HasSubstr("policy overrides sunk.coreweave.com/partition"));
  EXPECT_TRUE(Pods().empty());
  EXPECT_TRUE(Policies(Namespace()).empty());

  Await("the sandbox in sacct", [&] {
    for (const Record& job : AccountedPlaceholders()) {
      if (!Contains(job["JobName"], "/sandbox-")) continue;
      return job["Partition"] == "sandboxes" && job["UID"] == "2001" && job["State"] == "FAILED";
    }
    return false;
  });
}

TEST_F(Plugin, RunAppliesTheNamespaceStrategyAndEgressAndCleansUpOnASignal) {
  const std::string pid_file = TempFile();
  Process run(InCluster({"sh", "-c", "echo $$ >\"$0\"; exec \"$@\"", pid_file, "kubectl", "berth",
                         "run", "--profile", "slurm", "--", "sh", "-c", kIdle}));
  AwaitOutput(run, "ready");
  const std::string pods = "/api/v1/namespaces/slurm-admin/pods";
  const Object pod = ApiGet(pods).At("/items/0");
  const Object policy = Policies("slurm-admin").at(0);
  EXPECT_EQ(policy["/spec/podSelector/matchLabels/berth.slurm~1sandbox"],
            pod.Label("berth.slurm/sandbox"));
  EXPECT_EQ(policy["/spec/egress/1/to/0/ipBlock/cidr"], "0.0.0.0/0");
  EXPECT_EQ(policy["/metadata/ownerReferences/0/uid"], pod["/metadata/uid"]);

  Exec({"sh", "-c", "kill -TERM \"$0\"", Split(ReadFile(pid_file), '\n')[0]});
  EXPECT_EQ(run.Wait().status, 143);
  EXPECT_TRUE(ApiGet(pods).Items().empty());
  EXPECT_TRUE(Policies("slurm-admin").empty());

  EXPECT_THAT(TryExec({"kubectl", "berth", "run", "--profile", "shared", "--", "true"}).err,
              HasSubstr("namespace shared-sandboxes does not exist"));
}

TEST_F(Plugin, RunFailsWhenSlurmStopsTheSandboxThoughItExitsCleanly) {
  Process run(
      InCluster(Berth("run", {"-p", "slurm", "--egress", "none", "--", "sh", "-c", kIdle})));
  AwaitOutput(run, "ready");
  const Object policy = Policies(Namespace()).at(0);
  EXPECT_EQ(policy["/spec/policyTypes"] + policy["/spec/egress"], R"(["Egress"])");

  const std::string job = JobOf(Pods().at(0));
  Exec({"scancel", job});
  const Output output = run.Wait();
  EXPECT_EQ(output.status, 125);
  EXPECT_THAT(Split(output.err, '\n').back(), HasSubstr(job));
}

TEST_F(Plugin, RunSaysWhyASandboxCannotStart) {
  Occupy("n1");
  const std::pair<Words, std::string> cases[] = {
      {{"--profile", "slrum"}, "the known profiles are isolated, shared, slurm, strict, tenant"},
      {{"--profile", "tenant"}, "which profile tenant does not allow"},
      {{"--profile", "slurm", "--egress", "lan"}, "the profile has internet, none"},
      {{"-a", "partiton=all"}, "did you mean sunk.coreweave.com/partition?"},
      {{"-a", "account=restricted"}, "the sandbox cannot start"},
      {{"-a", "parent-job=999999"}, "names job 999999"},
      {{"-a", "required-nodes=n1", "--timeout", "2s"}, "did not start within 2s"},
  };
  for (const auto& [flags, why] : cases) {
    const Output output = TryExec(Berth("run", Concat(flags, {"--", "true"})));
    EXPECT_EQ(output.status, 125) << why;
    EXPECT_THAT(output.err, HasSubstr(why));
    EXPECT_TRUE(Pods().empty()) << why;
  }

  Kill("webhook");
  EXPECT_THAT(TryExec(Berth("run", {"--profile", "tenant", "--", "true"})).err,
              AllOf(HasSubstr("cannot start"), HasSubstr("does not allow")));
}

TEST_F(Plugin, NeedsOnlyTheKubeconfigOfAnOrdinaryUser) {
  Kubectl({"create", "serviceaccount", "user"});
  Kubectl({"create", "rolebinding", "user", "--clusterrole=edit",
           "--serviceaccount=" + Namespace() + ":user"});
  const Object admin =
      Object::Parse(Exec({"kubectl", "config", "view", "--flatten", "--minify", "-ojson"}));
  const std::string kubeconfig = TempFile(
      "current-context: c\ncontexts: [{name: c, context: {cluster: c, user: u, namespace: " +
      Namespace() + "}}]\nclusters: [{name: c, cluster: " + admin["/clusters/0/cluster"] +
      "}]\nusers: [{name: u, user: {token: " + Kubectl({"create", "token", "user"}) + "}}]\n");
  const Words berth{"env", "--unset=SLURM_CONF", "KUBECONFIG=" + kubeconfig, "kubectl", "berth"};

  EXPECT_EQ(
      Exec(Concat(berth, {"run", "-n", Namespace(), "-p", "slurm", "--keep", "echo", "-n", "hi"})),
      "hi");
  EXPECT_THAT(Exec(Concat(berth, {"queue"})), ContainsRegex("sandbox-[^\n]* sandboxes +0 "));
  const Output everywhere = TryExec(Concat(berth, {"queue", "-A"}));
  EXPECT_EQ(everywhere.status, 1);
  EXPECT_THAT(everywhere.err, HasSubstr("cannot list resource"));
}

TEST_F(Plugin, HelpsAndCompletes) {
  EXPECT_THAT(Exec({"kubectl", "berth", "--help"}), ContainsRegex("queue.*why.*run"));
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
