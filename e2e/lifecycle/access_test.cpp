// Whom a pod may be, with no webhook to help the scheduler.

#include <gmock/gmock.h>

#include "e2e/support/fixture.h"

namespace berth::e2e {
namespace {

class AccessTest : public ClusterTest {
 protected:
  void SetUp() override {
    ClusterTest::SetUp();
    SetUsers("");
  }

  std::string UserAndGroupOf(const std::string& pod) const {
    const Record job = ShowJob(JobOf(AwaitBound(pod)));
    return job["UserId"] + " " + job["GroupId"];
  }
};

TEST_F(AccessTest, OneAnnotationGivesAUserAndTakingItAwayEndsOnlyWhatWaits) {
  Create(Pod("running"));
  AwaitUnscheduled("running",
                   "kubectl annotate namespace " + Namespace() + " berth.slurm/users=USER");
  EXPECT_THAT(Placeholders("running"), testing::IsEmpty());
  SetUsers("user2001");
  EXPECT_EQ(UserAndGroupOf("running"), "user2001(2001) user2001(2001)");
  Create(Pod("queued").Sunk("priority", "0"));
  const std::string queued = AwaitPlaceholder("queued")["JobID"];

  SetUsers("");
  AwaitJobState(queued, "CANCELLED");
  AwaitUnscheduled("queued", "has no Slurm user");
  EXPECT_EQ(AwaitRunning("running")["/metadata/deletionTimestamp"], "");
  EXPECT_EQ(Placeholders("running").size(), 1U);
}

TEST_F(AccessTest, NoRouteLeadsToAnotherUserOrGroup) {
  Restart("scheduler", R"(profileConfig:
  pins: {pod: {metadata: {annotations: {sunk.coreweave.com/user-id: 2002}}}}
  lends: {allow: {groupIds: [0]}})");
  SetUsers("2001");
  const std::string strangers = Sbatch({}, "exec sleep 3600", 2002);
  AwaitJobState(strangers, "RUNNING");
  Apply(R"({"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "job", "annotations":
            {"sunk.coreweave.com/user-id": "0"}}, "spec": {"template": )" +
        Pod("owned").TemplateJson() + "}}");
  Defer([this] { Kubectl({"delete", "job", "job", "--wait=false"}); });
  Await("the Job's pod", [this] { return !Pods().empty(); });
  AwaitUnscheduled(Pods().front()["/metadata/name"], "does not allow");

  const std::pair<Pod, std::string> routes[] = {
      {Pod("root").Sunk("user-id", "0"), "does not allow"},
      {Pod("named").Slinky("user-id", "user2002"), "does not allow"},
      {Pod("pooled").Sunk("user-id", "2002").Annotate("berth.slurm/pool", "true"),
       "does not allow"},
      {Pod("chosen").Label("berth.slurm/profile", "pins"), "does not allow"},
      {Pod("follower").Annotate("berth.slurm/parent-job", strangers), "does not allow"},
      {Pod("group").Sunk("group-id", "2002"), "not a group of user 2001"},
      {Pod("lent").Sunk("group-id", "root").Label("berth.slurm/profile", "lends"), "not a group"}};
  for (const auto& [pod, words] : routes) {
    Create(pod);
    AwaitUnscheduled(Object::Parse(pod.Json())["/metadata/name"], words);
  }
  EXPECT_EQ(Queue().size(), 1U);
  Create(Pod("own").Sunk("group-id", "lab"));
  EXPECT_EQ(UserAndGroupOf("own"), "user2001(2001) lab(3000)");
}

class ManyNamespaces : public ClusterTest {
 protected:
  static double Submissions() { return Metric("berth_slurm_calls_total{call=\"submit\""); }
};

// The pods' jobs are held, since four kubelets could not run them all.
TEST_F(ManyNamespaces, OneRuleGivesEachOfAThousandItsOwnUser) {
  const std::string passwd = StateFolder() + "/etc/passwd";
  std::string users = ReadFile(passwd);
  Defer([passwd, users] { WriteFile(passwd, users); });
  for (int uid = 5000; uid < 6000; ++uid) {
    users += "u" + std::to_string(uid) + ":x:" + std::to_string(uid) + ":100::/:/bin/sh\n";
  }
  WriteFile(passwd, users);
  Restart("scheduler", "namespaceUsers: {user-NAME: NAME}");
  const auto path_of = [](int uid) { return "/api/v1/namespaces/user-u" + std::to_string(uid); };
  for (int uid = 5000; uid < 6000; ++uid) {
    ApiSend("POST", "/api/v1/namespaces",
            R"({"metadata": {"name": "user-u)" + std::to_string(uid) + R"("}})");
  }
  for (int uid = 5000; uid < 6000; ++uid) {
    Await("a service account",
          [&] { return ApiGet(path_of(uid) + "/serviceaccounts/default").Exists(); });
    ApiSend("POST", path_of(uid) + "/pods", Pod("pod").Sunk("priority", "0").Json());
    Defer([path = path_of(uid)] { ApiSend("DELETE", path + "/pods/pod"); });
  }
  Await("a job for each pod", [] { return Queue().size() == 1000; });
  for (const Record& job : Queue()) EXPECT_EQ(job["Name"], "user-u" + job["UserID"] + "/pod");
  EXPECT_EQ(Submissions(), 1000);
}

}  // namespace
}  // namespace berth::e2e
