#include "e2e/confinement/fixture.h"

namespace berth::e2e {
namespace {

constexpr const char* kShowCpus = "sed -n 's/^Cpus_allowed_list:.//p' /proc/self/status";

class Pinning : public ConfinementTest {
 protected:
  // Linux's numbers for the job's CPU_IDs, by hwloc's own program.
  static std::string CpusOfJob(const std::string& id) {
    return Exec({"sh", "-c",
                 R"(ids=$(scontrol -d show job "$0" | sed -n 's/.*CPU_IDs=\([^ ]*\).*/\1/p')
      cpus=$(hwloc-calc --physical-output --intersect pu $(echo "$ids" | sed 's/^/pu:/; s/,/ pu:/g'))
      taskset --cpu-list "$cpus" )" +
                     std::string(kShowCpus),
                 id});
  }
  void AwaitCpus(const std::string& pod, const std::string& cpus) const {
    Await(pod + " to be on CPUs " + cpus, [&] { return RunIn(pod, kShowCpus) == cpus; });
  }
  static void AwaitAgent(bool ready) {
    Await("the agent's pod to show its state", [&] {
      return (ApiGet("/api/v1/namespaces/berth-system/pods/agent-n1")
                  .Condition("Ready")["/status"] == "True") == ready;
    });
  }
};

TEST_F(Pinning, APodAndANativeJobHaveTheirOwnCoresThroughEveryRestart) {
  const std::string shown = TempFile();
  const std::string native =
      Sbatch({"--nodelist=n1"}, std::string(kShowCpus) + " >" + shown + "; exec sleep 3600");
  Await("the native job to run", [&] { return !Exec({"cat", shown}).empty(); });
  EXPECT_EQ(Exec({"cat", shown}), CpusOfJob(native));

  Create(OnN1("p").Script(std::string(kShowCpus) + "; exec sleep inf").Grace(0));
  const std::string cpus = CpusOfJob(JobOf(AwaitRunning("p")));
  EXPECT_NE(cpus, CpusOfJob(native));
  EXPECT_EQ(Kubectl({"logs", "p"}), cpus) << "from its first instruction";
  for (const char* component : {"agent-n1", "containerd-n1", "scheduler"}) {
    Restart(component);
    AwaitCpus("p", cpus);
  }
  Delete("p");
  AwaitGone("p");
  AwaitAgent(true);
  Create(OnN1("next"));
  EXPECT_EQ(CpusOfJob(JobOf(AwaitRunning("next"))), cpus);
  EXPECT_EQ(RunIn("next", kShowCpus), cpus);
}

TEST_F(Pinning, WithTheAgentDeadOrSilentAPodHasItsQuotaAndIsPinnedLater) {
  for (const std::string how : {"dead", "silent"}) {
    how == "dead" ? Kill("agent-n1") : Pause("agent-n1");
    Create(OnN1(how).Request("cpu", "100m").Annotate("berth.slurm/pool", "true"));
    const std::string cpus = CpusOfJob(JobOf(AwaitRunning(how)));
    EXPECT_EQ(QuotaOf(how), "10000");
    EXPECT_NE(RunIn(how, kShowCpus), cpus);
    how == "dead" ? Start("agent-n1") : Resume("agent-n1");
    AwaitCpus(how, cpus);
  }
}

TEST_F(Pinning, APooledPodMayBurstToItsPiecesCores) {
  Create(OnN1("p").Request("cpu", "100m").Annotate("berth.slurm/pool", "true"));
  const Object pod = AwaitRunning("p");
  const std::string quota = ShowJob(JobOf(pod))["NumCPUs"] + "00000";
  EXPECT_EQ(QuotaOf("p"), quota);
  // The kubelet's cgroup for the whole pod would otherwise hold it to its seat.
  EXPECT_EQ(Dev({"exec", "--node", "n1", "sh", "-c", R"(cd /sys/fs/cgroup
      cat kubepods/burstable/pod$0/cpu.max cpu/kubepods/burstable/pod$0/cpu.cfs_quota_us 2>&- | cut -d' ' -f1)",
                 pod["/metadata/uid"]}),
            quota);
}

TEST_F(Pinning, DoctorSaysWhichNodesPin) {
  Stop("agent-n1");
  AwaitAgent(false);
  const std::string report =
      TryExec({"berth-scheduler", "doctor", "--config", StateFolder() + "/berth/base.yaml"}).out;
  EXPECT_THAT(report,
              testing::HasSubstr(
                  "cores on n2, n3, n4; the agent is not Ready, so pods have only limits on n1"));
}

}  // namespace
}  // namespace berth::e2e
