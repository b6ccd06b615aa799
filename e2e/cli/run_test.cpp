#include "e2e/cli/fixture.h"

namespace berth::e2e {
namespace {

using Running = Plugin;

const std::string kIdle = "trap 'exit 0' TERM; echo ready; sleep 3600 & wait";

TEST_F(Running, PassesOnOutputAndStatusAndCleansUp) {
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

TEST_F(Running, AppliesTheNamespaceStrategyAndEgressAndCleansUpOnASignal) {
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
  const Object made = ApiGet("/api/v1/namespaces/slurm-admin");
  EXPECT_EQ(made.Label("berth.slurm/profile"), "slurm");
  EXPECT_EQ(made.Label("pod-security.kubernetes.io/enforce"), "baseline");

  Exec({"sh", "-c", "kill -TERM \"$0\"", Split(ReadFile(pid_file), '\n')[0]});
  EXPECT_EQ(run.Wait().status, 143);
  EXPECT_TRUE(ApiGet(pods).Items().empty());
  EXPECT_TRUE(Policies("slurm-admin").empty());

  EXPECT_THAT(TryExec({"kubectl", "berth", "run", "--profile", "shared", "--", "true"}).err,
              HasSubstr("namespace shared-sandboxes does not exist"));
}

TEST_F(Running, FailsWhenSlurmStopsTheSandboxThoughItExitsCleanly) {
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

TEST_F(Running, SaysWhyASandboxCannotStart) {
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

TEST_F(Running, GivesItsOutcomeAsJson) {
  const Output ran =
      TryExec(Berth("run", {"-ojson", "--", "sh", "-c", "echo hi; sleep 2; exit 3"}));
  const Object result = Object::Parse(ran.out);
  EXPECT_EQ(ran.status, 3);
  EXPECT_EQ(result["/exitCode"], "3");
  EXPECT_EQ(result["/output"], "hi\n");
  EXPECT_EQ(ShowJob(result["/jobId"])["JobName"], Namespace() + "/" + result["/name"]);

  const Output refused = TryExec(Berth("run", {"-ojson", "-a", "account=restricted", "true"}));
  EXPECT_EQ(refused.status, 125);
  EXPECT_THAT(Object::Parse(refused.out)["/error"], HasSubstr("the sandbox cannot start"));
}

TEST_F(Running, WaitsThroughMaxSubmitJobs) {
  LimitUser2001("MaxSubmitJobs=1", "MaxSubmitJobs=1(");
  const std::string job = Sbatch({}, "exec sleep 3600", 2001);
  Process run(InCluster(Berth("run", {"-a", "user-id=2001", "--", "sh", "-c", "exit 4"})));
  Await("the refusal to show", [&] { return Contains(run.OutputSoFar().err, "MaxSubmit"); });
  Exec({"scancel", job});
  const Output output = run.Wait();
  EXPECT_EQ(output.status, 4) << output.err;
}

TEST_F(Running, RefusesANamespaceThatBerthDoesNotServe) {
  const std::string served = NewNamespace();
  Restart("scheduler", "scheduler: {scope: {type: namespace, namespaces: [" + served + "]}}");
  Create(Pod("stranded"));
  AwaitAnswer("why", {"stranded"}, "does not serve namespace " + Namespace());

  const Output output = TryExec(Berth("run", {"true"}));
  EXPECT_EQ(output.status, 125);
  EXPECT_THAT(output.err, AllOf(HasSubstr("Use one of " + served), Not(HasSubstr("created pod"))));
}

TEST_F(Running, NamesAMissingRightBeforeItCreatesAnything) {
  const Output output = TryExec(Concat(AsUserWithRole("view"), {"run", "true"}));
  EXPECT_EQ(output.status, 125);
  EXPECT_THAT(output.err, AllOf(HasSubstr("you may not create pods"), HasSubstr("berth-user")));
}

}  // namespace
}  // namespace berth::e2e
