// The one image, and controllers of other releases than the cluster began with.

#include "e2e/helm/fixture.h"

namespace berth::e2e {
namespace {

class Releases : public ChartTest {
 protected:
  static Words Replicas() {
    return Split(AtHome({"get", "pods", "-lapp.kubernetes.io/name=berth", "-oname"}), '\n');
  }

  static void AwaitBuild(const std::string& release) {
    for (const std::string& replica : Replicas()) {
      for (const std::string container : {"scheduler", "sackd"}) {
        Await(container + " of " + replica + " to be for " + release, [&] {
          const std::string log = AtHome({"logs", replica, "-c", container});
          return log.substr(log.rfind(R"("slurm":")") + 9).starts_with(release);
        });
      }
    }
  }

  // `setup` runs first, in the same shell.
  static Output Doctor(const std::string& setup) {
    return TryExec(Concat(
        Concat({"kubectl", "exec", Replicas().at(0), "-cscheduler"}, kHome),
        {"--", "sh", "-c", setup + " berth-scheduler doctor --config /etc/berth/config.yaml"}));
  }
};

TEST_F(Releases, AControllerThatIsTooOldOrAbsentIsToldWithWhatToBuild) {
  const Output too_old = Doctor(
      "mkdir /run/slurm/only && ln -s /usr/lib/berth/slurm/26.05 /run/slurm/only && "
      "BERTH_BUILDS=/run/slurm/only");
  EXPECT_EQ(too_old.status, 1);
  EXPECT_THAT(too_old.err, testing::ContainsRegex("builds for Slurm 26.05, .*BASE_IMAGE"));
  EXPECT_THAT(too_old.out, testing::ContainsRegex("FAILED +authentication .*older"));

  const Output absent = Doctor("SLURM_CONF_SERVER=control:6999");
  EXPECT_THAT(absent.err, testing::ContainsRegex("Unable to contact.*Slurm 24.11 and 26.05, "));
  EXPECT_THAT(absent.out, testing::ContainsRegex("FAILED +slurm "));
}

// The last, since the controller stays upgraded.
TEST_F(Releases, PodsOutlastAnUpgradeOfTheControllerAndBerthFollowsIt) {
  const auto whole_node = [](const std::string& name) {
    return Pod(name).Sunk("required-nodes", "n1").Sunk("exclusive", "none");
  };
  AwaitBuild("24.11");
  EXPECT_THAT(Doctor("").out, testing::ContainsRegex("features .*lacks .*nodes with no slurmd"));
  Create(whole_node("running"));
  const Object running = AwaitRunning("running");
  Create(whole_node("queued"));
  const std::string queued_job = AwaitPlaceholder("queued")["JobID"];

  Dev({"upgrade-slurm", "26.05"});
  AwaitBuild("26.05");
  RunAndCancelAPodOfUser2001();
  EXPECT_THAT(Doctor("").out,
              testing::ContainsRegex("ok +version +the controller is 26.05.*built for 26.05"));
  EXPECT_EQ(GetPod("running")["/status/phase"], "Running");
  EXPECT_EQ(GetPod("running")["/metadata/deletionTimestamp"], "");
  EXPECT_EQ(ShowJob(JobOf(running))["JobState"], "RUNNING");
  EXPECT_EQ(
      AtHome({"get", "pods", "-lapp.kubernetes.io/name=berth", "-ojsonpath={..restartCount}"}),
      "0 0 0 0");

  Exec({"scancel", JobOf(running)});
  AwaitGone("running");
  EXPECT_EQ(JobOf(AwaitRunning("queued")), queued_job);
}

}  // namespace
}  // namespace berth::e2e
