// What an earlier release started, this one keeps and ends.

#include <gmock/gmock.h>

#include <optional>

#include "e2e/support/installed.h"

namespace berth::e2e {
namespace {

using testing::HasSubstr;

const std::string kFirstRelease = "4df8fc2";
const std::string kLastRelease = "567f0e2";

class Upgrade : public InstalledTest {
 protected:
  // In place of the cluster's scheduler and guard.
  void Install(const std::string& release) {
    source_ = ScratchFolder();
    RunHere({"git", "archive", "--output=" + source_ + "/source.tar", release});
    RunHere({"tar", "--extract", "--directory=" + source_, "--file=" + source_ + "/source.tar"});
    RunHere({"cmake", "-S", source_, "-B", source_ + "/build", "-G", "Ninja", "-DBERTH_TESTS=OFF",
             "-DCMAKE_BUILD_TYPE=None"});
    RunHere({"env", "CCACHE_BASEDIR=" + source_, "nice", "cmake", "--build", source_ + "/build",
             "-j2", "--target", "berth-scheduler"});
    if (HasGuard()) ReconfigureSlurm({"Epilog=" + GuardFile()});
    Stop("scheduler");
    old_scheduler_.emplace(InCluster({source_ + "/build/bin/berth-scheduler", "--config",
                                      StateFolder() + "/berth/base.yaml", "--kubeconfig",
                                      StateFolder() + "/scheduler.kubeconfig"}));
    Defer([this] { old_scheduler_.reset(); });
  }

  std::string GuardFile() const { return source_ + "/scheduler/node/berth-epilog"; }

  void ReplaceGuard() const {
    if (HasGuard()) RunHere({"install", StateFolder() + "/slurm/berth-epilog", GuardFile()});
  }

  void ReplaceScheduler(int jobs) {
    old_scheduler_.reset();
    Start("scheduler");
    Await("the new scheduler to adopt every job", [&] {
      return Metric("berth_decisions_total{decision=\"adopted placeholder\"}") == jobs;
    });
  }

  void Run(const std::vector<Pod>& pods) {
    Create(pods);
    for (const Pod& pod : pods) {
      const std::string name = Object::Parse(pod.Json())["/metadata/name"];
      job_of_[name] = JobOf(AwaitRunning(name));
    }
  }

  // Four jobs. The queued one comes last, because Slurm starts nothing past a job that waits.
  void RunPodsAndAGangAndQueueOne() {
    blocker_ = Sbatch({"--nodelist=n2", "--exclusive"});
    AwaitJobState(blocker_, "RUNNING");
    Run({Pod("deleted").Sunk("required-nodes", "n1").Gpus(1),
         SlowToStop("cancelled").Sunk("required-nodes", "n3").Sunk("user-id", "2001"), Member(0),
         Member(1)});
    Create(Pod("queued").Sunk("required-nodes", "n2"));
    job_of_["queued"] = AwaitPlaceholder("queued")["JobID"];
    AwaitUnscheduled("queued", job_of_["queued"]);
  }

  // The guard must hold its node and let go of it, whichever release each side is.
  void CancelAndAwaitRelease(const std::string& pod) {
    const std::string job = job_of_.at(pod);
    job_of_.erase(pod);
    Exec({"scancel", job});
    AwaitEvent(pod, "SlurmJobCancelled");
    AwaitJobState(job, "CANCELLED");
    EXPECT_NE(GetPod(pod)["/status/phase"], "Running");
    EXPECT_EQ(Exec({"sinfo", "--noheader", "--list-reasons"}), "");
  }

  void ExpectAllKeptAndThenEndThem() {
    Exec({"scancel", blocker_});
    for (const auto& [pod, job] : job_of_) {
      const Object running = AwaitRunning(pod);
      EXPECT_EQ(JobOf(running), job);
      EXPECT_EQ(running["/metadata/deletionTimestamp"], "");
    }
    Kubectl({"delete", "pod", "member-1"});
    Create(Member(1));
    EXPECT_EQ(JobOf(AwaitRunning("member-1")), job_of_["member-0"]);

    CancelAndAwaitRelease("cancelled");
    Kubectl({"delete", "pods", "--all"});
    for (const auto& [pod, job] : job_of_) AwaitSacct(job, "COMPLETED");
    Await("every node to be released", [] { return Queue().empty(); });
    EXPECT_EQ(Exec({"sinfo", "--noheader", "--list-reasons"}), "");
  }

  // Six jobs, in a namespace that has no user until the changelog's first step gives it some.
  void RunOnTheLastReleaseAndPrepare() {
    SetUsers("");
    Install(kLastRelease);
    Run({Pooled("pooled-0", "2002"), Pooled("pooled-1", "2002"),
         SlowToStop("between").Sunk("required-nodes", "n1")});
    RunPodsAndAGangAndQueueOne();
    EXPECT_THAT(Doctor(),
                HasSubstr(Namespace() + R"( (no user; its pods are "0", "2001", "2002"))"));
    Exec({"kubectl", "annotate", "--overwrite", "namespace", Namespace(),
          "berth.slurm/users=root,2001,2002", "berth.slurm/default-user=root"});
    EXPECT_THAT(Doctor(), testing::ContainsRegex("ok +access "));
  }

  static std::string Doctor() {
    return TryExec({"berth-scheduler", "--config", StateFolder() + "/berth/base.yaml", "doctor"})
        .out;
  }

  static Pod SlowToStop(const std::string& name) { return Pod(name).Script("sleep 3600").Grace(3); }

  static Pod Pooled(const std::string& name, const std::string& user) {
    return Pod(name)
        .Annotate("berth.slurm/pool", "true")
        .Request("cpu", "100m")
        .Sunk("user-id", user)
        .Sunk("partition", "hpc-prod");
  }

  static Pod Member(int index) {
    return Pod("member-" + std::to_string(index))
        .Label("leaderworkerset.sigs.k8s.io/name", "gang")
        .Label("leaderworkerset.sigs.k8s.io/worker-index", std::to_string(index))
        .Annotate("leaderworkerset.sigs.k8s.io/size", "2")
        .Sunk("partition", "hpc-prod");
  }

  std::map<std::string, std::string> job_of_;

 private:
  std::string source_;
  std::string blocker_;
  std::optional<Process> old_scheduler_;
};

TEST_F(Upgrade, FromTheLastReleaseWithTheGuardFirst) {
  RunOnTheLastReleaseAndPrepare();
  ReplaceGuard();
  CancelAndAwaitRelease("between");
  ReplaceScheduler(5);
  ExpectAllKeptAndThenEndThem();
}

TEST_F(Upgrade, FromTheLastReleaseWithTheSchedulerFirst) {
  RunOnTheLastReleaseAndPrepare();
  ReplaceScheduler(6);
  CancelAndAwaitRelease("between");
  Run({SlowToStop("new").Sunk("partition", "high").Sunk("required-nodes", "n4")});
  CancelAndAwaitRelease("new");
  ReplaceGuard();
  ExpectAllKeptAndThenEndThem();
}

TEST_F(Upgrade, FromTheFirstRelease) {
  Install(kFirstRelease);
  RunPodsAndAGangAndQueueOne();
  ASSERT_THAT(GetPod("deleted").Annotation("berth.slurm/placeholder"),
              testing::EndsWith("node=n1"));
  ReplaceGuard();
  ReplaceScheduler(4);
  ExpectAllKeptAndThenEndThem();
}

TEST_F(Upgrade, ADowngradeKeepsPooledPodsAndEndsTheirJobsAfterThem) {
  Run({Pooled("first", "2001"), Pooled("last", "2001"), Pooled("a", "2002"), Pooled("b", "2002")});
  ASSERT_EQ(job_of_["last"], job_of_["first"]);
  ASSERT_EQ(job_of_["b"], job_of_["a"]);
  Install(kFirstRelease);

  Run({Pooled("new", "2001")});
  EXPECT_EQ(ShowJob(job_of_["new"])["JobName"], Namespace() + "/new");
  Kubectl({"delete", "pod", "first", "new"});
  Exec({"scancel", job_of_["a"]});
  for (const char* pod : {"a", "b"}) AwaitGone(pod);
  EXPECT_EQ(GetPod("last")["/metadata/deletionTimestamp"], "");
  EXPECT_EQ(ShowJob(job_of_["last"])["JobState"], "RUNNING");
  Kubectl({"delete", "pod", "last"});
  AwaitSacct(job_of_["last"], "COMPLETED");
  Await("every node to be released", [] { return Queue().empty(); });
}

}  // namespace
}  // namespace berth::e2e
