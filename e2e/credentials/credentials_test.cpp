// Users and jobs that have only Slurm's credentials.

#include <gmock/gmock.h>

#include "e2e/support/fixture.h"
#include "e2e/support/manual.h"

namespace berth::e2e {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

const std::string kOwn = "berth-user-2001";

class Credentials : public ClusterTest {
 protected:
  static void SetUpTestSuite() { Dev({"start", "issuer"}); }
  static void TearDownTestSuite() { Dev({"stop", "issuer"}); }

  void SetUp() override {
    ClusterTest::SetUp();
    Defer([] {
      for (const std::string ns : {"berth-user-2001", "berth-user-2002"})
        Exec({"kubectl", "delete", "jobs,pods", "--all", "--namespace", ns});
    });
  }

  // In a shell on a login node, or with `job_` as that job's script would.
  Output As(const std::string& uid, const std::string& script, const Words& arguments = {}) const {
    const std::string home = SharedFolder() + "/home-" + uid;
    Exec({"install", "--directory", "--owner", uid, home});
    return TryDev(Concat({"exec", "--user", uid, "env", "--chdir=/", "--unset=KUBECACHEDIR",
                          "HOME=" + home, "SLURM_JOB_ID=" + job_, "bash", "-c",
                          "export KUBECONFIG=$(berth kubeconfig); " + script, "-"},
                         arguments));
  }

  // Empty, or the refusal.
  std::string CreateAs(const std::string& uid, const std::string& manifest) const {
    const Output output = As(uid, R"(kubectl create --filename - <<<"$1")", {manifest});
    return output.status == 0 ? "" : output.err;
  }

  static Pod Plain(const std::string& name) {
    return Pod(name).Remove("/spec/schedulerName").Grace(1);
  }

  std::string job_;
};

TEST_F(Credentials, TheRoundsOfTheExampleRunInsideTheirJob) {
  const auto [parent, output] = RunBatchExample({}, "examples/rl-rounds.sbatch", {"2", "4"});
  EXPECT_EQ(output, "round 1: reward 10\nround 2: reward 20\n");
  AwaitSacct(parent, "COMPLETED");
  EXPECT_EQ(Sacct().back()["JobID"], parent);
}

TEST_F(Credentials, TheOtherExamplesSandboxRunsBesideItsJobAndEndsWithIt) {
  const auto [parent, output] =
      RunBatchExample({"--account=prod", "--partition=hpc-prod", "--nodelist=n4"},
                      "examples/training-with-sandbox.sbatch");
  ASSERT_THAT(output, HasSubstr("the sandbox on n4 answers 42 to the job on n4"));
  const std::string sandbox = kOwn + "/sandbox-" + parent;
  AwaitGone(sandbox);
  Await("sacct to show the sandbox", [&] { return !Sacct({"--name=" + sandbox}).empty(); });
  const Record job = Sacct({"--name=" + sandbox}).at(0);
  EXPECT_THAT((Words{job["UID"], job["GID"], job["Account"], job["Partition"], job["NodeList"]}),
              testing::ElementsAre("2001", "2001", "prod", "hpc-prod", "n4"));
}

TEST_F(Credentials, TheManualsCommandsWorkOnALoginNode) {
  const Output output = As(
      "2001", "set -e\n" + CodeIn("docs/use/sandboxes.md", "sh", "1. Make one from a login node"));
  EXPECT_THAT(output.out, testing::HasSubstr("\nsandbox\n")) << output.err;
}

TEST_F(Credentials, AUserHasTheirOwnPodsAndNothingElse) {
  ASSERT_EQ(CreateAs("2002", Plain("theirs").Json()), "");
  const std::string their_job = JobOf(AwaitRunning("berth-user-2002/theirs"));
  const Output own = As("2002",
                        "echo $KUBECONFIG >~/note; kubectl cp ~/note theirs:/tmp/note && "
                        "kubectl exec theirs -- sh -c 'ls /tmp; id -u; echo $SLURM_JOB_ID "
                        "$SLURM_JOB_UID $SLURM_JOB_USER $SLURM_JOB_ACCOUNT $SLURM_JOB_PARTITION'");
  EXPECT_EQ(own.out, "note\n2002\n" + their_job + " 2002 user2002 prod all\n") << own.err;

  for (const std::string command :
       {"-n berth-user-2002 get pod theirs", "-n berth-user-2002 exec theirs -- true",
        "get pods -A", "get secrets", "delete networkpolicy berth-egress",
        "label namespace berth-user-2001 berth.slurm/profile-",
        "-n berth-credentials create token user-2002"}) {
    EXPECT_THAT(As("2001", "kubectl " + command).err, HasSubstr("forbidden")) << command;
  }
  const std::string volumes = "/spec/volumes";
  const std::vector<std::pair<Pod, std::string>> refused{
      {Plain("p").Sunk("user-id", "2002"), "does not allow"},
      {Plain("p").Set("/spec/containers/0/securityContext", R"({"privileged": true})"),
       "privileged"},
      {Plain("p").Set(volumes, R"([{"name": "v", "hostPath": {"path": "/"}}])"), "PodSecurity"},
      {Plain("p").Set(volumes, R"([{"name": "v", "nfs": {"server": "a", "path": "/"}}])"),
       "a volume here"},
      {Plain("p").Set("/spec/priorityClassName", R"("system-node-critical")"), "Kubernetes' own"},
      {Plain("p").Set("/spec/nodeName", R"("n1")"), "without asking Slurm"}};
  for (const auto& [pod, why] : refused) EXPECT_THAT(CreateAs("2001", pod.Json()), HasSubstr(why));

  ASSERT_EQ(CreateAs("2001", Plain("p")
                                 .Scheduler("default-scheduler")
                                 .Annotate("berth.slurm/parent-job", their_job)
                                 .Json()),
            "");
  AwaitUnscheduled(kOwn + "/p", "does not allow");
  EXPECT_EQ(ApiGet("/api/v1/namespaces/" + kOwn).Label("pod-security.kubernetes.io/enforce"),
            "baseline");
  const Object policy =
      ApiGet("/apis/networking.k8s.io/v1/namespaces/" + kOwn + "/networkpolicies/berth-egress");
  EXPECT_EQ(policy["/spec"], R"({"podSelector":{},"policyTypes":["Egress"]})");
}

TEST_F(Credentials, AJobsPodsAndTokenEndWithIt) {
  job_ = Sbatch({"--exclusive", "--mem=1G"}, "exec sleep 3600", 2001);
  AwaitJobState(job_, "RUNNING");
  EXPECT_THAT(As("2002", "true").err, HasSubstr("no running job of uid 2002"));
  const std::string token = Object::Parse(As("2001", "berth token").out)["/status/token"];
  const auto use_token = [&] {
    return TryExec({"kubectl", "--kubeconfig=/dev/null", "--server=https://127.0.0.1",
                    "--certificate-authority", StateFolder() + "/pki/ca.crt", "--token", token,
                    "-n", kOwn, "get", "pods"});
  };
  EXPECT_EQ(use_token().status, 0);
  ASSERT_EQ(CreateAs("2001", Plain("free").Annotate("berth.slurm/parent-job", "").Json()), "");
  ASSERT_EQ(
      CreateAs(
          "2001",
          R"({"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "j"}, "spec": {"backoffLimit": 0, "template": )" +
              Plain("").Label("of", "j").TemplateJson() + "}}"),
      "");
  std::string member;
  Await("the Job's pod", [&] {
    return !(member = Exec({"kubectl", "get", "pods", "-n", kOwn, "-lof=j",
                            "-ojsonpath={.items[*].metadata.name}"}))
                .empty();
  });
  EXPECT_EQ(JobOf(AwaitRunning(kOwn + "/" + member)), job_);
  EXPECT_NE(JobOf(AwaitRunning(kOwn + "/free")), job_);

  Exec({"scancel", job_});
  AwaitGone(kOwn + "/" + member);
  Await(
      "the token to stop working", [&] { return use_token().status != 0; },
      std::chrono::seconds(60));
  EXPECT_EQ(GetPod(kOwn + "/free")["/metadata/deletionTimestamp"], "");
  EXPECT_THAT(Dev({"logs", "issuer", "--lines=1000"}),
              AllOf(HasSubstr("issued a token"), Not(HasSubstr(token))));
}

TEST_F(Credentials, RootStrangersAndBadRequestsGetNothing) {
  EXPECT_THAT(As("0", "true").err, HasSubstr("uid 0 is root"));
  const Output stranger = As("65534", "echo $KUBECONFIG");
  EXPECT_THAT(stranger.err, HasSubstr("not one of Berth's credentials.users"));
  EXPECT_EQ(stranger.out, "/dev/null\n");
  EXPECT_FALSE(ApiGet("/api/v1/namespaces/berth-user-65534").Exists());

  const std::string url = "https://127.0.0.1:8085/v1/";
  const auto post = [&](const std::string& body) {
    return TryExec({"curl", "-sk", "-w", " %{http_code}", "--data-binary", "@-", url + "token"},
                   body)
        .out;
  };
  EXPECT_THAT(post("a.b.c"), HasSubstr(" 401"));
  EXPECT_THAT(post(std::string(70'000, 'a')), HasSubstr(" 413"));
  EXPECT_THAT(post(Object::Parse(Exec({"curl", "-sk", url + "greeting"}))["/credential"]),
              HasSubstr("made for something else"));
}

TEST_F(Credentials, TheIssuersOwnRightsEndAtItsNamespaces) {
  ASSERT_EQ(As("2001", "kubectl get pods").status, 0);
  const std::string bind = " create rolebinding b --clusterrole berth-own-namespace ";
  for (const std::string& command :
       Words{"create namespace berth-user-7", "label namespace default a=b",
             "label namespace " + kOwn + " pod-security.kubernetes.io/enforce-",
             "annotate --overwrite namespace " + kOwn + " berth.slurm/users=0",
             "-n default" + bind + "--serviceaccount berth-credentials:user-2001",
             "-n " + kOwn + bind + "--user anybody"}) {
    EXPECT_THAT(TryExec(Concat({"kubectl", "--kubeconfig", StateFolder() + "/issuer.kubeconfig"},
                               Split(command, ' ')))
                    .err,
                HasSubstr("ValidatingAdmissionPolicy 'berth-issuer'"))
        << command;
  }
}

}  // namespace
}  // namespace berth::e2e
