// Follows the install page and then every task page, on a cluster that does not have Berth yet. The
// tests build on each other, as the pages do.

#include "e2e/support/manual.h"

#include <gmock/gmock.h>

#include "e2e/support/fixture.h"

namespace berth::e2e {
namespace {

// It stands in for the reader's checkout, in which the pages leave their files.
std::string Desk() { return SharedFolder() + "/desk"; }

// A reader takes longer between commands than the pods of the last revision take to go.
constexpr std::string_view kPreamble = R"sh(
exec 2>&1
trap 'echo "failed: $BASH_COMMAND"' ERR
settle() {
  while kubectl -n berth-system get pods -ojson | grep -q deletionTimestamp; do sleep 1; done
}
helm() { command helm "$@" && settle; }
kubectl() {
  command kubectl "$@" || return
  [[ $* != *"berth-system rollout status"* ]] || settle
}
)sh";

// Runs the page's commands in one shell. Each of `printed` is a regular expression.
void Follow(const std::string& page, const Words& printed, const Words& as = {}) {
  const std::string script = std::string(kPreamble) + CodeIn(page, "sh");
  const Output output =
      Process(InCluster(Concat(as, {"env", "--chdir", Desk(), "bash", "-euc", script})))
          .Wait(std::chrono::minutes(10));
  WriteFile(StateFolder() + "/log/" + Split(page, '/').back() + ".log", output.out);
  ASSERT_EQ(output.status, 0) << output.out << output.err;
  for (const std::string& pattern : printed)
    EXPECT_THAT(output.out, testing::ContainsRegex(pattern));
}

// With the rights that docs/operate/access.md gives, and no others.
Words Researcher() {
  const std::string pki = StateFolder() + "/pki/";
  const std::string file = Desk() + "/alice.kubeconfig";
  Exec({"openssl", "req", "-x509", "-new", "-key", pki + "admin.key", "-subj", "/O=team/CN=alice",
        "-CA", pki + "ca.crt", "-CAkey", pki + "ca.key", "-out", file + ".crt"});
  WriteFile(file, ReadFile(StateFolder() + "/admin.kubeconfig"));
  const Words config = {"kubectl", "--kubeconfig", file, "config"};
  Exec(Concat(config, {"set-credentials", "admin", "--client-certificate", file + ".crt"}));
  Exec(Concat(config, {"set-context", "--current", "--namespace=team"}));
  return {"env", "KUBECONFIG=" + file};
}

// With no Kubernetes account.
Words SlurmUser() {
  return {"--node", "n1",         "--user", "2001",         "env",
          "-u",     "KUBECONFIG", "-u",     "KUBECACHEDIR", "HOME=" + Desk()};
}

TEST(Manual, Install) {
  ASSERT_EQ(Exec({"helm", "list", "--all-namespaces", "--short"}), "");
  Exec({"install", "--directory", "--owner=2001", Desk()});
  Exec({"cp", "--recursive", "--parents", "charts", "examples", "scheduler/node", Desk()});
  Follow("docs/operate/install.md", {"ok +guard ", "built for " + SlurmRelease(), " 0 failed",
                                     "Hello from n[1-4], as Slurm job", "default/hello"});
}

TEST(Manual, Access) {
  Follow("docs/operate/access.md", {"sandbox of team", "whom namespace team does not allow",
                                    "pod/trial created", "has no Slurm user"});
}

TEST(Manual, Profiles) {
  Follow("docs/operate/profiles.md", {"students/sandbox-[0-9a-f]+ research sandboxes",
                                      "which profile research does not allow"});
}

TEST(Manual, Credentials) {
  Follow("docs/operate/credentials.md", {"berth-issuer\" successfully rolled out"});
}

TEST(Manual, Gpus) {
  Follow("docs/operate/gpus.md", {"ok +gpu-order ", "/dev/nvidia[0-3] /dev/nvidia[0-3]\n"});
}

TEST(Manual, Pods) {
  Follow("docs/use/pods.md",
         {"sandboxes +up ", "Hello from sandbox-", "training +[0-9]+ +hpc-prod +2001 +Running",
          "/dev/nvidia[0-3] /dev/nvidia[0-3]\n"},
         Researcher());
}

TEST(Manual, Waiting) {
  Follow("docs/use/waiting.md",
         {"later +[0-9]+ +all +2001 +Queued", "team/later waits", "team/later is gone"},
         Researcher());
}

TEST(Manual, Services) {
  Follow("docs/use/services.md", {"successfully rolled out", "(model-[^\n]*Running.*){2}"},
         Researcher());
}

TEST(Manual, Gangs) {
  Follow("docs/use/gangs.md", {"rank 0 on n", "rank 2 on n", "segment-1[^\n]* rank 1 on n[24]"},
         Researcher());
}

TEST(Manual, Sandboxes) {
  Follow("docs/use/sandboxes.md",
         {"\nsandbox\n", "round 1: reward 55\nround 2: reward 110", "berth-user-2001/pool"},
         SlurmUser());
  Dev({"start", "python-client"});
  Exec(Concat(SlurmUser(), {"env", "--chdir", Desk(), "sbatch", "--wait", "--output=python.out",
                            "examples/python-sandbox.sbatch"}));
  EXPECT_THAT(ReadFile(Desk() + "/python.out"), testing::StartsWith("the sandbox is in job "));
}

TEST(Manual, Maintenance) {
  Exec({"kubectl", "create", "-f-"}, Pod("resident").Sunk("required-nodes", "n1").Json());
  Exec({"kubectl", "wait", "--for=condition=Ready", "--timeout=5m", "pod/resident"});
  const std::string job = JobOf(ApiGet("/api/v1/namespaces/default/pods/resident"));
  // The node is still `mixed` if the drain evicted the leader too: its successor ends the job.
  Follow("docs/operate/maintenance.md",
         {"new fans", "pod/resident evicted", "n1 (idle|completing|mixed)", "Reservation created",
          "berth-scheduler\" successfully"});
  AwaitSacct(job, "COMPLETED");
}

TEST(Manual, Monitor) {
  Follow("docs/operate/monitor.md",
         {"leading|standing by", "berth_leader [01]", "\"msg\":", "configmap/berth-dashboard"});
}

TEST(Manual, Accounting) {
  Exec({"kubectl", "create", "-f-"}, Pod("billed").Script("true").Json());
  Await("the pod's line in sacct",
        [] { return !Sacct({"--name=default/billed", "--state=CD", "--endtime=now"}).empty(); });
  Exec({"kubectl", "delete", "pod", "billed"});
  WriteFile(Desk() + "/log", Exec({"kubectl", "-nberth-system", "logs", "--tail=-1", "-cscheduler",
                                   "-lapp.kubernetes.io/name=berth"}));
  Follow("docs/operate/accounting.md", {"\nteam [0-9]", "(default/billed .*){2}"},
         {"env", "NAMESPACE=default", "POD=billed", "LOG=log"});
}

TEST(Manual, Troubleshoot) {
  Follow("docs/operate/troubleshoot.md",
         {"ok +authentication ", "Berth knows user|--user checks", "\"msg\":"});
}

TEST(Manual, Migrate) {
  Follow("docs/operate/migrate.md", {"schedulerName is berth,", "created \\(server dry run\\)",
                                     "schedulerName is berth or slurm-scheduler,"});
}

TEST(Manual, Upgrade) {
  Follow("docs/operate/upgrade.md",
         {"has been upgraded", "built for Slurm 24.11", "successfully rolled out", "uninstalled"});
  EXPECT_EQ(Exec({"helm", "list", "--all-namespaces", "--short"}), "");
}

TEST(ExternalManual, Nodes) {
  Follow("docs/operate/external-nodes.md", {"n3 hpc-prod", "Hello from sandbox-", "n3 is gone"});
}

}  // namespace
}  // namespace berth::e2e
