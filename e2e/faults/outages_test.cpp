// An outage harms no pod, shows in /readyz and the metrics, and ends without help.

#include "e2e/faults/fixture.h"

namespace berth::e2e {
namespace {

using testing::HasSubstr;

double Up(const std::string& dependency) {
  return Metric("berth_dependency_up{dependency=\"" + dependency + "\"}");
}

class Outages : public FaultTest {
 protected:
  void SetUp() override {
    FaultTest::SetUp();
    running_ = Run(OnN1("running"));
    queued_ = Enqueue("queued");
  }

  static void AwaitReportedDown(const std::string& dependency) {
    Await(dependency + " to be reported down", [&] { return Up(dependency) == 0; });
    EXPECT_THAT(Readiness(), HasSubstr("503"));
  }

  void AwaitSlurmOutageExplained() const {
    AwaitReportedDown("slurm");
    Create(OnN1("new"));
    AwaitUnscheduled("new", "Slurm does not answer");
  }

  // Expects a pod named "new".
  void ExpectRecovery() const {
    AwaitReadiness("leading");
    EXPECT_EQ(Up("slurm") + Up("kubernetes"), 2);
    const std::string job = JobOf(AwaitRunning("new"));
    ExpectUnharmed("new", job);
    ExpectUnharmed("running", running_);
    ExpectKeptItsPlace("queued", queued_);
  }

  std::string running_;
  std::string queued_;
};

TEST_F(Outages, TheControllerIsKilled) {
  // It saves new jobs only every few seconds.
  Await("Slurm to save its jobs", [this] {
    return Contains(ReadFile(StateFolder() + "/slurm/state/job_state"), Namespace() + "/queued");
  });
  Kill("slurmctld");
  AwaitSlurmOutageExplained();
  Start("slurmctld");
  ExpectRecovery();
}

TEST_F(Outages, TheControllerHangsOverASubmission) {
  Pause("slurmctld");
  Create(OnN1("new"));
  AwaitReportedDown("slurm");
  AwaitUnscheduled("new", "answer");
  Resume("slurmctld");
  ExpectRecovery();
}

TEST_F(Outages, MungeIsKilled) {
  Kill("munge");
  AwaitSlurmOutageExplained();
  Start("munge");
  ExpectRecovery();
}

TEST_F(Outages, MungeHangsOverASubmission) {
  Pause("munge");
  Create(OnN1("new"));
  AwaitReportedDown("slurm");
  AwaitReadiness("a call has hung");
  // A poll that munge had already signed times out instead, and then that is what the pod is told.
  AwaitUnscheduled("new", "Slurm does not answer");
  Resume("munge");
  ExpectRecovery();
}

TEST_F(Outages, AccountingHangsIsKilledAndSlurmReconfigured) {
  Pause("slurmdbd");
  Run(OnN1("early"));
  Kill("slurmdbd");
  Create(OnN1("new"));
  const std::string job = JobOf(AwaitRunning("new"));
  Start("slurmdbd");
  Exec({"scontrol", "reconfigure"});
  ExpectRecovery();
  AwaitSacct(job, "RUNNING");
}

TEST_F(Outages, TheApiServerHangs) {
  Pause("apiserver");
  AwaitReportedDown("kubernetes");
  Resume("apiserver");
  Create(OnN1("new"));
  ExpectRecovery();
}

// A restarted API server has no history, so the watches expire too.
TEST_F(Outages, TheApiServerRestartsAndChangesAreMissed) {
  const std::string deleted = Run(OnN1("deleted").Grace(1));
  CutApiLink();
  Kubectl({"delete", "pod", "deleted"});
  Kill("apiserver");
  AwaitReportedDown("kubernetes");
  Start("apiserver");
  Create(OnN1("new"));
  MendApiLink();
  ExpectRecovery();
  AwaitJobState(deleted, "COMPLETED");
}

TEST_F(Outages, TheApiServerThrottlesBindings) {
  const std::string jail = TempFile(R"(apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: PriorityLevelConfiguration
metadata: {name: jail}
spec:
  type: Limited
  limited: {nominalConcurrencyShares: 0, borrowingLimitPercent: 0, limitResponse: {type: Reject}}
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata: {name: jail}
spec:
  priorityLevelConfiguration: {name: jail}
  matchingPrecedence: 10
  rules:
  - subjects: [{kind: User, user: {name: "system:serviceaccount:berth-system:berth-scheduler"}}]
    resourceRules: [{verbs: [create], apiGroups: [""], resources: [pods/binding], namespaces: ["*"]}]
)");
  const Words release = {"kubectl", "delete", "--ignore-not-found", "-f", jail};
  Defer([=] { Exec(release); });
  Exec({"kubectl", "create", "-f", jail});
  Exec({"kubectl", "wait", "--for=condition=Dangling=False", "flowschema/jail"});
  // Even an empty level serves one request at a time. This one takes that turn, and never ends.
  const std::string pki = StateFolder() + "/pki/";
  const Words bind = {"curl",
                      "-sS",
                      "-XPOST",
                      "--cacert",
                      pki + "ca.crt",
                      "--cert",
                      pki + "scheduler.crt",
                      "--key",
                      pki + "scheduler.key",
                      "https://127.0.0.1/api/v1/namespaces/default/pods/nobody/binding"};
  const Process occupant(InCluster(Concat(
      {"bash", "-c",
       R"(while :; do "$@" -H 'Content-Type: application/json' -T . < <(sleep 55); done)", "bash"},
      bind)));
  Await("bindings to be throttled", [&] { return Contains(Exec(bind), "Too many requests"); });
  Create(OnN1("new"));
  AwaitUnscheduled("new", "will be tried again");
  EXPECT_GT(Metric("berth_kubernetes_requests_total{code=\"429\""), 0);
  const std::string job = AwaitPlaceholder("new")["JobID"];
  Exec(release);
  EXPECT_EQ(JobOf(AwaitBound("new")), job);
  ExpectRecovery();
}

TEST_F(Outages, SlurmsJobTableIsFull) {
  // The table holds one less than MaxJobCount, finished jobs included. Slurm must neither forget
  // those, nor drop live ones as it restarts.
  ReconfigureSlurm({"MinJobAge=0"});
  const Words jobs = Split(Exec({"squeue", "--all", "--noheader", "--states=all"}), '\n');
  ReconfigureSlurm({"MaxJobCount=" + std::to_string(jobs.size() + 1)});
  Restart("slurmctld");
  Defer([this] { ReconfigureSlurm({"MaxJobCount=10000"}); });
  Create(OnN1("new"));
  AwaitUnscheduled("new", "MaxJobCount");
  ReconfigureSlurm({"MaxJobCount=10000"});
  Restart("slurmctld");
  ExpectRecovery();
}

using Load = FaultTest;

TEST_F(Load, AnIdleBerthAsksNothingAboutSinglePods) {
  for (const std::string name : {"a", "b", "c", "d"}) Create(Pod(name));
  for (const std::string name : {"a", "b", "c", "d"}) AwaitEvent(name, "Scheduled");
  const auto calls = [](const std::string& call) {
    return Metric("berth_slurm_calls_total{call=\"" + call + "\"");
  };
  const auto per_pod = [] {
    double sum = 0;
    for (const std::string& line : Split(Exec({"curl", "-fsS", "127.0.0.1:8080/metrics"}), '\n')) {
      const bool counted =
          line.starts_with("berth_slurm_calls_total") ||
          (line.starts_with("berth_kubernetes_requests_total") && !Contains(line, "PATCH"));
      if (counted && !Contains(line, "\"list_") && !Contains(line, "\"read_settings")) {
        sum += std::stod(line.substr(line.rfind(' ')));
      }
    }
    return sum;
  };
  const auto await_polls = [&](int count) {
    const double target = calls("list_jobs") + count;
    Await("Berth to poll", [&] { return calls("list_jobs") >= target; });
  };
  await_polls(1);
  const double before = per_pod();
  await_polls(4);
  EXPECT_EQ(per_pod(), before);
}

TEST_F(Load, CallsToSlurmKeepToTheConfiguredRate) {
  constexpr int kRate = 10;
  const auto began = std::chrono::steady_clock::now();
  Restart("scheduler", "slurm: {maxCallsPerSecond: " + std::to_string(kRate) + "}");
  // Each is refused, and tried again: far more than the rate allows.
  std::vector<Pod> pods;
  for (int i = 0; i < 60; ++i) pods.push_back(Pod("p" + std::to_string(i)).Sunk("qos", "none"));
  Create(pods);
  double calls = 0;
  Await("60 calls", [&] { return (calls = Metric("berth_slurm_calls_total")) >= 60; });
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - began;
  EXPECT_LE(calls, kRate * (elapsed.count() + 1));
}

}  // namespace
}  // namespace berth::e2e
