// A site's plugins and admission policies change or refuse what Berth asks for.

#include "e2e/faults/fixture.h"

namespace berth::e2e {
namespace {

using testing::HasSubstr;

class SiteRules : public FaultTest {
 protected:
  void UseJobSubmitPlugin(const std::string& body, const std::string& on_edit = "") {
    WriteFile(StateFolder() + "/slurm/job_submit.lua",
              "function slurm_job_submit(job)\n" + body + "\nreturn slurm.SUCCESS\nend\n" +
                  "function slurm_job_modify(edit, job, partitions, uid)\n" + on_edit +
                  "\nreturn slurm.SUCCESS\nend\n");
    RestartSlurmWith({"JobSubmitPlugins=lua"});
  }

  // For the plugins, which a reconfigure does not change.
  void RestartSlurmWith(const Words& lines) {
    Defer([] { Dev({"restart", "slurmctld"}); });
    ReconfigureSlurm(lines);
    Dev({"restart", "slurmctld"});
  }
};

TEST_F(SiteRules, APluginThatReplacesTheCommentDisturbsNoPodAndLeaksNoJob) {
  UseJobSubmitPlugin("job.comment = 'checked'");
  const std::string kept = Run(OnN1("kept"));
  const std::string deleted = Run(OnN1("deleted").Grace(1));
  EXPECT_EQ(ShowJob(kept)["Comment"], "checked");
  Kill("scheduler");
  Kubectl({"delete", "pod", "deleted"});
  Start("scheduler");
  AwaitJobState(deleted, "COMPLETED");
  ExpectUnharmed("kept", kept);
  Delete("kept");
  AwaitJobState(kept, "COMPLETED");
}

TEST_F(SiteRules, AJobThatAPluginMadeTooSmallGetsNoPod) {
  UseJobSubmitPlugin("job.min_mem_per_node = 16");
  Create(Pod("pod"));
  EXPECT_THAT(AwaitUnscheduled("pod", "Slurm granted"), HasSubstr("16 MiB"));
  EXPECT_EQ(NodeOf(GetPod("pod")), "");
}

TEST_F(SiteRules, APluginJudgesAnEditOfExcludedNodesAsTheUsersOwn) {
  const std::string editors = TempFile();
  UseJobSubmitPlugin("",
                     "local file = io.open('" + editors + "', 'a'); file:write(uid); file:close()");
  Create(Pod("pod").Sunk("user-id", "2001").Sunk("priority", "0"));
  const std::string job = AwaitPlaceholder("pod")["JobID"];
  Defer([] { Exec({"kubectl", "uncordon", "n2"}); });
  Exec({"kubectl", "cordon", "n2"});
  Await("n2 to be excluded", [&] { return ShowJob(job)["ExcNodeList"] == "n2"; });
  EXPECT_THAT(ReadFile(editors), testing::StartsWith("2001"));
}

TEST_F(SiteRules, APodKeepsOutOfPartitionsThatSuspendOrTimeSlice) {
  RestartSlurmWith({"PreemptMode=SUSPEND,GANG", "KillWait=13",
                    "PartitionName=sliced Nodes=n1 OverSubscribe=FORCE:2 PreemptMode=OFF",
                    "PartitionName=cancels Nodes=n1 OverSubscribe=FORCE:1 PreemptMode=CANCEL"});
  AwaitKillWaitRead(13);
  Create({Pod("low"), Pod("sliced").Sunk("partition", "sliced"),
          Pod("safe").Sunk("partition", "cancels")});
  AwaitUnscheduled("low", "suspended in partition all for one in high");
  AwaitUnscheduled("sliced", "time slices in partition sliced");
  AwaitRunning("safe");
  EXPECT_EQ(Queue().size(), 1U);
}

TEST_F(SiteRules, APodKeepsOutOfAQosThatIsSuspended) {
  const auto set_urgent = [](const std::string& setting) {
    Exec({"sacctmgr", "--immediate", "modify", "qos", "urgent", "set", setting});
  };
  Defer([=] { set_urgent("Preempt-=normal"); });
  set_urgent("Preempt+=normal");
  RestartSlurmWith({"PreemptType=preempt/qos", "PreemptMode=SUSPEND,GANG", "KillWait=13"});
  AwaitKillWaitRead(13);
  Create({Pod("named").Sunk("qos", "normal"), Pod("default"), Pod("safe").Sunk("qos", "urgent")});
  for (const char* pod : {"named", "default"}) AwaitUnscheduled(pod, "suspended under QOS normal");
  AwaitRunning("safe");
}

TEST_F(SiteRules, ADeniedBindingReachesThePodAndItsJobIsGivenBack) {
  const std::string policy = TempFile(R"(apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: no-binding}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods/binding]}]
  validations: [{expression: "false", message: site policy forbids it}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: no-binding}
spec: {policyName: no-binding, validationActions: [Deny]}
)");
  const Words lift = {"kubectl", "delete", "--ignore-not-found", "-f", policy};
  Defer([=] { Exec(lift); });
  Exec({"kubectl", "create", "-f", policy});
  Restart("scheduler", "scheduler: {nodeWaitTimeout: 3s}");
  Await("the API server to use the policy", [&] {
    const std::string path = "/api/v1/namespaces/" + Namespace() + "/pods/probe/binding";
    return Contains(TryKubectl({"create", "--raw", path + "?dryRun=All", "-f", "-"},
                               R"({"metadata": {"name": "probe"}, "target": {"name": "n1"}})")
                        .err,
                    "site policy");
  });
  Create(Pod("pod").Gpus(2).Annotate("berth.slurm/pool", "false"));
  const std::string job = AwaitPlaceholder("pod")["JobID"];
  AwaitEvent("pod", "FailedScheduling", "site policy forbids it");
  AwaitJobState(job, "CANCELLED");
  EXPECT_THAT(Exec({"scontrol", "show", "job", job}), HasSubstr("withdrawn=1"));
  Exec(lift);
  AwaitRunning("pod");
}

TEST_F(SiteRules, APoolTakesNoPodDuringMaintenance) {
  const auto pooled = [](const std::string& name) {
    return Pod(name)
        .Annotate("berth.slurm/pool", "true")
        .Request("cpu", "100m")
        .Sunk("user-id", "2001");
  };
  Create(pooled("first"));
  AwaitBound("first");
  Exec({"scontrol", "create", "reservation", "reservationname=work", "users=root", "nodes=ALL",
        "starttime=now", "duration=30", "flags=maint,ignore_jobs"});
  Defer([] { TryExec({"scontrol", "delete", "reservationname=work"}); });
  // Berth reads the reservations after the settings.
  ReconfigureSlurm({"KillWait=13"});
  AwaitKillWaitRead(13);
  Create(pooled("second"));
  AwaitUnscheduled("second", "is pending");
  Exec({"scontrol", "delete", "reservationname=work"});
  AwaitBound("second");
}

TEST_F(SiteRules, APodWhoseAccountThePartitionBarsIsToldThatWaitingIsFutile) {
  ReconfigureSlurm({"KillWait=13", "PartitionName=prodonly Nodes=n4 AllowAccounts=prod"});
  AwaitKillWaitRead(13);
  Create(Pod("pod").Sunk("user-id", "2001").Sunk("partition", "prodonly"));
  AwaitPod("pod", "told that waiting is futile", [](const Object& pod) {
    return Contains(pod["/status/conditions"], R"(waitingHelps\":false)");
  });
}

}  // namespace
}  // namespace berth::e2e
