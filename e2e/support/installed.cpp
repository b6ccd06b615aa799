#include "e2e/support/installed.h"

namespace berth::e2e {

std::string RunHere(const Words& command) {
  const Output output = Process(command).Wait(std::chrono::minutes(24));
  if (output.status != 0) throw Failure(command.at(0) + " failed:\n" + output.out + output.err);
  return output.out;
}

std::string InstalledTest::ScratchFolder() {
  const std::string folder = SharedFolder() + "/" + Namespace() + "-scratch";
  RunHere({"mkdir", folder});
  Defer([folder] { RunHere({"rm", "-rf", folder}); });
  return folder;
}

void InstalledTest::RunMainJobFrom(const std::string& prefix) {
  const std::string& state = StateFolder();
  const auto launch = [&](const std::string& name, const Words& flags) {
    Stop(name);
    return Process(InCluster(
        Concat({"env", "--chdir=/", prefix + "/bin/berth-" + name, "--config",
                state + "/berth/base.yaml", "--kubeconfig", state + "/" + name + ".kubeconfig"},
               flags)));
  };
  EXPECT_TRUE(Contains(Exec({prefix + "/bin/berth-scheduler", "--version"}), SlurmRelease()));
  WriteFile(prefix + "/libexec/berth/.berth-hold-endpoints", "http://10.77.0.1:8081\n");
  ReconfigureSlurm({"Epilog=" + prefix + "/libexec/berth/berth-epilog"});
  const Process scheduler = launch("scheduler", {});
  const Process webhook = launch("webhook", {"--tls-cert", state + "/pki/webhook-server.crt",
                                             "--tls-key", state + "/pki/webhook-server.key"});
  Await("the installed webhook to refuse a pod", [&] {
    return TryKubectl({"create", "--dry-run=server", "-f-"}, Pod("x").Grace(99).Json()).status != 0;
  });

  Create(Pod("p").Sunk("user-id", "2001").Script("echo done"));
  const std::string job = JobOf(AwaitPhase("p", "Succeeded"));
  EXPECT_EQ(AwaitSacct(job, "COMPLETED")["UID"], "2001");
  Await("the guard to release the node", [] { return Queue().empty(); });
  EXPECT_TRUE(Contains(scheduler.OutputSoFar().err, job));
  Exec({prefix + "/bin/kubectl-berth", "queue", "-n", Namespace()});
}

}  // namespace berth::e2e
