// One replica acts at a time, and a change of leader disturbs no pod.

#include "e2e/faults/fixture.h"

namespace berth::e2e {
namespace {

using testing::HasSubstr;

constexpr int kSecondReplica = 8090;

class Failover : public FaultTest {
 protected:
  void SetUp() override {
    FaultTest::SetUp();
    AwaitReadiness("leading");
    running_ = Run(OnN1("running"));
    queued_ = Enqueue("queued");
    Start("scheduler2");
    EXPECT_THAT(Readiness(kSecondReplica), HasSubstr("standing by"));
  }

  void ExpectBusinessAsUsual() const {
    Run(OnN1("new"));
    ExpectKeptItsPlace("queued", queued_);
    ExpectUnharmed("running", running_);
  }

  static std::string TimeOfLast(const std::string& component, const std::string& message) {
    std::string time;
    for (const std::string& line : Split(Dev({"logs", component, "--lines=500"}), '\n')) {
      if (Contains(line, "\"" + message + "\"")) time = Object::Parse(line)["/time"];
    }
    if (time.empty()) throw Failure(component + " has not logged '" + message + "'");
    return time;
  }

  std::string running_;
  std::string queued_;
};

TEST_F(Failover, AStandbyTakesOverFromAKilledLeader) {
  Kill("scheduler");
  AwaitReadiness("leading", kSecondReplica);
  ExpectBusinessAsUsual();
}

TEST_F(Failover, ALeaderThatLosesItsLeaseStopsBeforeAnotherStarts) {
  const std::string began = TimeOfLast("scheduler", "leading");
  CutApiLink();
  AwaitReadiness("leading", kSecondReplica);
  EXPECT_EQ(Metric("berth_leader"), 0);
  EXPECT_THAT(Readiness(), HasSubstr("503"));
  const std::string stopped = TimeOfLast("scheduler", "stopped leading");
  EXPECT_GT(stopped, began);
  EXPECT_LT(stopped, TimeOfLast("scheduler2", "leading"));
  MendApiLink();
  AwaitReadiness("standing by");
  ExpectBusinessAsUsual();
}

TEST_F(Failover, ARollingUpgradeDisturbsNoPod) {
  EXPECT_EQ(Stop("scheduler"), 0);
  AwaitReadiness("leading", kSecondReplica);
  Start("scheduler");
  Restart("scheduler2");
  ExpectBusinessAsUsual();
}

using BatchScripts = FaultTest;

TEST_F(BatchScripts, CallInUntilTheLeaderAnswersThoughEveryOtherCallReachesAStandby) {
  const auto call_ins = [] { return Metric("berth_hold_requests_total{answer=\"wait\"}"); };
  Run(OnN1("first"));
  Start("scheduler2");
  const double before = call_ins();
  Run(OnN1("second"));
  Run(OnN1("third"));
  EXPECT_EQ(call_ins(), before + 2);
}

using UnableLeader = FaultTest;

TEST_F(UnableLeader, PassesTheLeaseToAStandbyWhenItsOwnMungeHangs) {
  const std::string socket = "/run/munge-" + Namespace();
  const std::string& state = StateFolder();
  const Process munge(
      InCluster({"munged", "--foreground", "--force", "--socket=" + socket,
                 "--key-file=" + state + "/slurm/slurm.key", "--pid-file=" + socket + ".pid",
                 "--seed-file=" + socket + ".seed"}));
  Await("a munge of its own",
        [&] { return !Exec({"munge", "--no-input", "--socket=" + socket}).empty(); });
  const std::string conf = TempFile(ReadSlurmConf() + "AuthInfo=socket=" + socket + "\n");
  Stop("scheduler");
  const Process leader(
      InCluster({"env", "SLURM_CONF=" + conf, "berth-scheduler", "--config",
                 state + "/berth/base.yaml", "--kubeconfig", state + "/scheduler.kubeconfig"}));
  AwaitReadiness("leading");
  Start("scheduler2");
  const std::string running = Run(OnN1("running"));

  Exec({"kill", "-STOP", Split(Exec({"cat", socket + ".pid"}), '\n').at(0)});
  Create(OnN1("new"));
  AwaitReadiness("leading", kSecondReplica);
  EXPECT_EQ(Metric("berth_leader"), 0);
  AwaitRunning("new");
  ExpectUnharmed("running", running);
}

}  // namespace
}  // namespace berth::e2e
