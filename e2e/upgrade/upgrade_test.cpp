// What the last release started, this one keeps and ends.

#include <gmock/gmock.h>

#include "e2e/support/installed.h"

namespace berth::e2e {
namespace {

constexpr const char* kLastRelease = "4df8fc2";

class Upgrade : public InstalledTest {
 protected:
  // Returns its source folder, with the scheduler in build/bin.
  std::string BuildLastRelease() {
    const std::string source = ScratchFolder();
    RunHere({"git", "archive", "--output=" + source + "/source.tar", kLastRelease});
    RunHere({"tar", "--extract", "--directory=" + source, "--file=" + source + "/source.tar"});
    RunHere({"cmake", "-S", source, "-B", source + "/build", "-G", "Ninja", "-DBERTH_TESTS=OFF",
             "-DCMAKE_BUILD_TYPE=None"});
    RunHere({"env", "CCACHE_BASEDIR=" + source, "nice", "cmake", "--build", source + "/build",
             "-j2", "--target", "berth-scheduler"});
    return source;
  }

  static Process StartLastRelease(const std::string& source) {
    return Process(InCluster({source + "/build/bin/berth-scheduler", "--config",
                              StateFolder() + "/berth/base.yaml", "--kubeconfig",
                              StateFolder() + "/scheduler.kubeconfig"}));
  }

  static Pod Member(int index) {
    return Pod("member-" + std::to_string(index))
        .Label("leaderworkerset.sigs.k8s.io/name", "gang")
        .Label("leaderworkerset.sigs.k8s.io/worker-index", std::to_string(index))
        .Annotate("leaderworkerset.sigs.k8s.io/size", "2")
        .Sunk("partition", "hpc-prod");
  }
};

TEST_F(Upgrade, KeepsRunningAndQueuedPodsAndAGangAndEndsThemProperly) {
  const std::string old = BuildLastRelease();
  // Nodes keep their guard through an upgrade.
  if (HasGuard()) ReconfigureSlurm({"Epilog=" + old + "/scheduler/node/berth-epilog"});
  Stop("scheduler");
  const std::string blocker = Sbatch({"--nodelist=n2", "--exclusive"});
  AwaitJobState(blocker, "RUNNING");
  std::map<std::string, std::string> job_of;
  {
    const Process scheduler = StartLastRelease(old);
    Create({Pod("deleted").Sunk("required-nodes", "n1").Gpus(1),
            Pod("cancelled").Sunk("required-nodes", "n3").Sunk("user-id", "2001"), Member(0),
            Member(1)});
    for (const char* pod : {"deleted", "cancelled", "member-0", "member-1"}) {
      job_of[pod] = JobOf(AwaitRunning(pod));
    }
    // It comes last, because Slurm starts nothing in its partition past a job that waits.
    Create(Pod("queued").Sunk("required-nodes", "n2"));
    job_of["queued"] = AwaitPlaceholder("queued")["JobID"];
    AwaitUnscheduled("queued", job_of["queued"]);
    ASSERT_THAT(GetPod("deleted").Annotation("berth.slurm/placeholder"),
                testing::EndsWith("node=n1"));
  }
  Start("scheduler");

  Await("the new scheduler to adopt all four jobs",
        [] { return Metric("berth_decisions_total{decision=\"adopted placeholder\"}") == 4; });
  Exec({"scancel", blocker});
  for (const auto& [pod, job] : job_of) {
    const Object running = AwaitRunning(pod);
    EXPECT_EQ(JobOf(running), job);
    EXPECT_EQ(running["/metadata/deletionTimestamp"], "");
  }
  Kubectl({"delete", "pod", "member-1"});
  Create(Member(1));
  EXPECT_EQ(JobOf(AwaitRunning("member-1")), job_of["member-0"]);

  Exec({"scancel", job_of["cancelled"]});
  AwaitEvent("cancelled", "SlurmJobCancelled");
  AwaitGone("cancelled");
  Kubectl({"delete", "pod", "deleted", "queued", "member-0", "member-1"});
  for (const char* pod : {"deleted", "queued", "member-0"}) AwaitSacct(job_of[pod], "COMPLETED");
  Await("every node to be released", [] { return Queue().empty(); });
  EXPECT_EQ(Exec({"sinfo", "--noheader", "--list-reasons"}), "");
}

TEST_F(Upgrade, ADowngradeKeepsPooledPodsAndEndsTheirJobsAfterThem) {
  const std::string old = BuildLastRelease();
  const auto pooled = [](const std::string& name, const std::string& user) {
    return Pod(name)
        .Annotate("berth.slurm/pool", "true")
        .Request("cpu", "100m")
        .Sunk("user-id", user);
  };
  Create(
      {pooled("first", "2001"), pooled("last", "2001"), pooled("a", "2002"), pooled("b", "2002")});
  const std::string kept = JobOf(AwaitRunning("first"));
  const std::string cancelled = JobOf(AwaitRunning("a"));
  ASSERT_EQ(JobOf(AwaitRunning("last")), kept);
  ASSERT_EQ(JobOf(AwaitRunning("b")), cancelled);
  Stop("scheduler");
  const Process scheduler = StartLastRelease(old);

  Create(pooled("new", "2001"));
  EXPECT_EQ(ShowJob(JobOf(AwaitRunning("new")))["JobName"], Namespace() + "/new");
  Kubectl({"delete", "pod", "first", "new"});
  Exec({"scancel", cancelled});
  for (const char* pod : {"a", "b"}) AwaitGone(pod);
  EXPECT_EQ(GetPod("last")["/metadata/deletionTimestamp"], "");
  EXPECT_EQ(ShowJob(kept)["JobState"], "RUNNING");
  Kubectl({"delete", "pod", "last"});
  AwaitSacct(kept, "COMPLETED");
  Await("every node to be released", [] { return Queue().empty(); });
}

}  // namespace
}  // namespace berth::e2e
