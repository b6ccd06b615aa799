#pragma once

#include <gmock/gmock.h>

#include "e2e/support/fixture.h"

namespace berth::e2e {

class FaultTest : public ClusterTest {
 protected:
  // Runs a pod, and returns its job.
  std::string Run(const Pod& pod) const {
    Create(pod);
    return JobOf(AwaitRunning(Object::Parse(pod.Json())["/metadata/name"]));
  }

  // Fills n4 with `blocker_`, makes a pod that waits for it, and returns the pod's job.
  std::string Enqueue(const std::string& name) {
    if (blocker_.empty()) {
      blocker_ = Sbatch({"--nodelist=n4", "--exclusive"});
      AwaitJobState(blocker_, "RUNNING");
    }
    Create(Pod(name).Sunk("required-nodes", "n4"));
    return AwaitPlaceholder(name)["JobID"];
  }

  static Pod OnN1(const std::string& name) { return Pod(name).Sunk("required-nodes", "n1"); }

  void ExpectUnharmed(const std::string& name, const std::string& job) const {
    const Object pod = GetPod(name);
    EXPECT_EQ(pod["/status/phase"], "Running");
    EXPECT_EQ(pod["/metadata/deletionTimestamp"], "");
    const std::vector<Record> jobs = Placeholders(name);
    ASSERT_EQ(jobs.size(), 1U);
    EXPECT_EQ(jobs[0]["JobID"], job);
    EXPECT_EQ(jobs[0]["State"], "RUNNING");
  }

  // Lets the pod of Enqueue run, which it must on the job that it had.
  void ExpectKeptItsPlace(const std::string& name, const std::string& job) const {
    Exec({"scancel", blocker_});
    EXPECT_EQ(JobOf(AwaitBound(name)), job);
  }

  // The body and the status code of /readyz.
  static std::string Readiness(int port = 8080) {
    return Exec({"curl", "-sS", "--max-time", "30", "--write-out", "%{http_code}",
                 "http://127.0.0.1:" + std::to_string(port) + "/readyz"});
  }

  static void AwaitReadiness(const std::string& text, int port = 8080) {
    Await("/readyz to say '" + text + "'", [&] { return Contains(Readiness(port), text); });
  }

  // Drops what the first replica sends to the API server.
  void CutApiLink() {
    Exec({"nft",
          "add table ip cut; add chain ip cut out { type filter hook output priority 0; }; "
          "add rule ip cut out ip daddr 127.0.1.1 drop"});
    Defer([] { TryExec({"nft", "delete table ip cut"}); });
  }
  static void MendApiLink() { Exec({"nft", "delete table ip cut"}); }

  static double Decisions(const std::string& decision) {
    return Metric("berth_decisions_total{decision=\"" + decision + "\"}");
  }

  std::string blocker_;
};

}  // namespace berth::e2e
