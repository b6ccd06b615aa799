// Berth keeps no state of its own, and takes nothing for its own that is not.

#include "e2e/faults/fixture.h"

namespace berth::e2e {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

class Restarts : public FaultTest {
 protected:
  // The mark of `job`, for another workload.
  static std::string MarkFor(const std::string& job, const std::string& key) {
    std::string mark = Exec({"squeue", "--noheader", "--format=%k", "--jobs=" + job});
    const std::size_t start = mark.find("key=") + 4;
    return mark.replace(start, mark.find(' ', start) - start, key);
  }
};

TEST_F(Restarts, SettlesAllThatHappenedWhileItWasDown) {
  const std::string latch = TempFile();
  const std::string running = Run(OnN1("running"));
  const std::string deleted = Run(OnN1("deleted").Grace(1));
  const std::string cancelled = Run(Pod("cancelled").Sunk("required-nodes", "n2"));
  const std::string failed = Run(OnN1("failed").MountSharedFolder().Script(
      "until [ -s " + latch + " ]; do sleep 0.2; done; exit 3"));
  const std::string granted = Enqueue("granted");
  const std::string withdrawn = Enqueue("withdrawn");

  Kill("scheduler");
  WriteFile(latch, "end");
  Kubectl({"delete", "pod", "deleted", "withdrawn"});
  AwaitPhase("failed", "Failed");
  Exec({"scancel", blocker_});
  AwaitJobState(granted, "RUNNING");
  Create(Pod("new"));
  Exec({"scancel", cancelled});
  Start("scheduler");

  AwaitRunning("new");
  EXPECT_EQ(JobOf(AwaitRunning("granted")), granted);
  AwaitGone("cancelled");
  AwaitJobState(failed, "FAILED");
  AwaitJobState(deleted, "COMPLETED");
  Await("the withdrawn pod's job to end", [this] { return Placeholders("withdrawn").empty(); });
  ExpectUnharmed("running", running);
  ExpectUnharmed("granted", granted);
}

TEST_F(Restarts, APodWithAnOldPodsNameGetsItsOwnJob) {
  const std::string old_job = Run(Pod("pod").Grace(1));
  Kill("scheduler");
  Kubectl({"delete", "pod", "pod"});
  Create(Pod("pod"));
  Start("scheduler");
  const std::string job = JobOf(AwaitRunning("pod"));
  EXPECT_NE(job, old_job);
  AwaitJobState(old_job, "COMPLETED");
  ExpectUnharmed("pod", job);
}

TEST_F(Restarts, AJobWithAnOldJobsIdIsLeftAlone) {
  const std::string id = Run(OnN1("pod"));
  Kill("scheduler");
  ReconfigureSlurm({"FirstJobId=" + id});
  Kill("slurmctld");
  // Even with -c it would go on from the last id that it saved.
  const std::string saved = StateFolder() + "/slurm/state/job_state";
  Exec({"rm", "--force", saved, saved + ".old", saved + ".new"});
  Restart("slurmctld", "", {"-c"});  // Forgets every job.
  ASSERT_EQ(Sbatch({"--nodelist=n3"}), id);
  AwaitJobState(id, "RUNNING");
  Start("scheduler");
  AwaitEvent("pod", "SlurmJobLost", id);
  AwaitGone("pod");
  Await("n1 to take jobs", [] { return !Contains(ShowNode("n1")["State"], "DRAIN"); });
  EXPECT_EQ(ShowJob(id)["JobState"], "RUNNING");
}

TEST_F(Restarts, AMarkOnAnotherUsersJobIsNotAdopted) {
  const std::string model = Run(Pod("model"));
  Kill("scheduler");
  Create(Pod("pod").Sunk("user-id", "2001"));
  const std::string forged = Sbatch({"--comment=" + MarkFor(model, GetPod("pod")["/metadata/uid"])},
                                    "exec sleep 3600", 2002);
  AwaitJobState(forged, "RUNNING");
  Start("scheduler");
  const std::string job = JobOf(AwaitBound("pod"));
  EXPECT_NE(job, forged);
  EXPECT_THAT(ShowJob(job)["UserId"], HasSubstr("2001"));
}

TEST_F(Restarts, TwoInstancesLeaveEachOthersJobsAlone) {
  const std::string eager = "scheduler: {orphanJobSweep: {interval: 1s}}";
  Start("other-scheduler", eager);
  const std::string ours = Run(Pod("ours"));
  const std::string theirs = Run(Pod("theirs").Scheduler("other-scheduler"));
  Restart("scheduler", eager);
  // Once each has swept an orphan of its own, it has had its chance at the other's job.
  for (const std::string& job : {ours, theirs}) {
    AwaitJobState(Sbatch({"--hold", "--comment=" + MarkFor(job, "nobody")}), "CANCELLED");
  }
  ExpectUnharmed("ours", ours);
  ExpectUnharmed("theirs", theirs);
  Kubectl({"delete", "pod", "theirs"});
  AwaitJobState(theirs, "COMPLETED");
}

TEST_F(Restarts, APodWhoseQueuedJobWasCancelledMeanwhileGoes) {
  const std::string job = Enqueue("pod");
  AwaitUnscheduled("pod", job);
  Kill("scheduler");
  Exec({"scancel", job});
  Start("scheduler");
  AwaitEvent("pod", "SlurmJobCancelled", job);
  AwaitGone("pod");
}

TEST_F(Restarts, ADryRunOfTheSweepOnlyReportsOrphans) {
  const std::string mark = MarkFor(Run(Pod("model")), "nobody");
  Restart("scheduler", "scheduler: {orphanJobSweep: {interval: 1s, dryRun: true}}");
  const std::string orphan = Sbatch({"--hold", "--comment=" + mark});
  Await("two reports", [] { return Decisions("dry run: would end orphan") >= 2; });
  EXPECT_EQ(ShowJob(orphan)["JobState"], "PENDING");
  Await("the gauge to count it", [] { return Metric("berth_orphan_jobs") == 1; });
  Restart("scheduler", "scheduler: {orphanJobSweep: {interval: 1s}}");
  AwaitJobState(orphan, "CANCELLED");
}

using Observe = FaultTest;

TEST_F(Observe, ReportsWhatItWouldDoAndChangesNothing) {
  const std::string job = Run(Pod("running"));
  Restart("scheduler", "mode: observe");
  Create({Pod("pod").Sunk("required-nodes", "n3"), Pod("bad").Sunk("account", "restricted")});
  EXPECT_THAT(AwaitEvent("pod", "SlurmObserved", "would submit")["/message"], HasSubstr("on n3"));
  AwaitEvent("bad", "SlurmJobSubmitFailed", "account");
  EXPECT_THAT(Placeholders("pod"), IsEmpty());
  EXPECT_EQ(NodeOf(GetPod("pod")), "");
  EXPECT_THAT(GetPod("pod").Items("/status/conditions"), IsEmpty());
  ExpectUnharmed("running", job);
  const std::string metrics = Exec({"curl", "-fsS", "http://127.0.0.1:8080/metrics"});
  for (const std::string call : {"submit", "cancel", "complete", "drain"}) {
    EXPECT_THAT(metrics, Not(HasSubstr("call=\"" + call + "\"")));
  }
  EXPECT_THAT(metrics, HasSubstr("call=\"will_run\""));
}

}  // namespace
}  // namespace berth::e2e
