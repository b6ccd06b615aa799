#pragma once

#include <gmock/gmock.h>

#include <filesystem>

#include "e2e/support/fixture.h"

namespace berth::e2e {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

class SiteTest : public ClusterTest {
 protected:
  // What every site lets a user ask for.
  static Pod OfAUser(const std::string& name) {
    return Pod(name).Sunk("user-id", "2001").Sunk("account", "research");
  }

  // A line for each Prolog and Epilog that has run, in order.
  static std::string SiteLog() { return SharedFolder() + "/site.log"; }

  // It takes a second to stop, and then adds a line to the site's log.
  static Pod SlowToStop(Pod pod) {
    return pod.MountSharedFolder().Script("trap 'sleep 1; echo stopped $HOSTNAME >>" + SiteLog() +
                                          "; exit' TERM; echo started $HOSTNAME >>" + SiteLog() +
                                          "; sleep 600 & wait");
  }

  static std::string AwaitLogged(const std::string& line) {
    Await("'" + line + "' in the site's log",
          [&] { return Contains(ReadFile(SiteLog()), line + "\n"); });
    return ReadFile(SiteLog());
  }

  // Holds the Prolog for longer than Berth allows a batch script to start.
  void ExpectBoundOnlyAfterTheProlog(const std::function<void()>& meanwhile = [] {}) {
    const std::string latch = SharedFolder() + "/hold-prolog";
    WriteFile(latch, "");
    Defer([latch] { std::filesystem::remove(latch); });
    Create(OfAUser("early"));
    AwaitUnscheduled("early", "Prolog");
    Consistently(
        "the pod is unbound", [this] { return NodeOf(GetPod("early")).empty(); },
        std::chrono::seconds(5));
    const std::string job = AwaitPlaceholder("early")["JobID"];
    std::filesystem::remove(latch);
    meanwhile();
    EXPECT_EQ(JobOf(AwaitBound("early")), job);
  }

  // Slurm's table has finished jobs too.
  std::size_t JobsMade() const {
    return std::ranges::count_if(
        Split(Exec({"squeue", "--noheader", "--states=all", "--format=%j"}), '\n'),
        [&](const std::string& name) { return name.starts_with(Namespace() + "/"); });
  }

  static std::string Doctor(const std::string& user, const Words& more = {}) {
    return TryExec(Concat({"berth-scheduler", "doctor", "--user", user, "--config",
                           StateFolder() + "/berth/base.yaml", "--kubeconfig",
                           StateFolder() + "/scheduler.kubeconfig"},
                          more))
        .out;
  }
};

}  // namespace berth::e2e
