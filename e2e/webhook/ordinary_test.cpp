// The MutatingAdmissionPolicy, which admits ordinary pods in the webhook's place.

#include <map>
#include <random>

#include "bridge/model/annotations.h"
#include "e2e/webhook/fixture.h"

namespace berth::e2e {
namespace {

const std::string kChecked = "berth.slurm/checked";

class OrdinaryPods : public WebhookTest {
 protected:
  struct Outcome {
    std::string checked;  // Its label.
    std::string pod;      // All else that admission may change, or the refusal.
  };

  static Outcome Try(const std::string& ns, const Pod& pod) {
    try {
      const Object made =
          ApiSend("POST", "/api/v1/namespaces/" + ns + "/pods?dryRun=All", pod.Json());
      return {made.Label(kChecked), made["/spec"] + made["/metadata/annotations"] +
                                        made["/status/qosClass"] + made.Label("app")};
    } catch (const Failure& refusal) {
      const std::string reply = refusal.what();
      return {"", Object::Parse(reply.substr(reply.find('{')))["/message"]};
    }
  }

  // The policy leaves a pod that comes with the label alone, and the webhook disregards the label.
  static Pod ForTheWebhook(Pod pod) { return pod.Label(kChecked, "true"); }

  static Pod CopyOf(const Object& original) {
    Pod copy("copy");
    for (const char* part : {"/spec", "/metadata/labels", "/metadata/annotations"})
      copy.Set(part, original[part]);
    return copy;
  }

  void MakeNamespace(const std::string& name, const std::string& annotations) {
    ApiSend("POST", "/api/v1/namespaces",
            R"({"metadata": {"name": ")" + name + R"(", "annotations": {)" + annotations + "}}}");
    Defer([name] { ApiSend("DELETE", "/api/v1/namespaces/" + name); });
    Await("its service account", [&] {
      return ApiGet("/api/v1/namespaces/" + name + "/serviceaccounts/default").Exists();
    });
  }

  std::string OneOf(const Words& choices) { return choices[random_() % choices.size()]; }
  bool OnceIn(unsigned times) { return random_() % times == 0; }

  Pod RandomPod() {
    Pod pod("p");
    pod.Request("cpu",
                OneOf({"1", "2", "16", "17", "100m", "10m", "9m", "1500m", "0.25", "999", "0"}));
    pod.Request("memory",
                OneOf({"64Mi", "1536Mi", "2Gi", "1024Gi", "1.5Gi", "500M", "8G", "1000Ki"}));
    if (OnceIn(2))
      pod.Sunk("user-id", OneOf({"2001", "2002", "2999", "3000", "bob", "alice", "root", "0", "00",
                                 " 2001", "", "-1", "*"}));
    if (OnceIn(2))
      pod.Annotate("berth.slurm/pool", OneOf({"true", "true", "true", "false", "True", "x"}));
    if (OnceIn(4))
      pod.Sunk("partition", OneOf({"all", "sandboxes", "all,high", "missing", "a b", ""}));
    if (OnceIn(6)) pod.Sunk(OneOf({"account", "qos"}), OneOf({"prod", "Normal", "a'b"}));
    if (OnceIn(6)) pod.Grace(std::stoi(OneOf({"0", "24", "25", "30"})));
    if (OnceIn(4))
      pod.Label(OneOf({"app", "pod-group-name", "scheduling.x-k8s.io/pod-group"}), "x");
    if (OnceIn(4))
      pod.Annotate(OneOf({"example.com/note", "sunk.coreweav.com/qos", "berth.slurm/rank"}), "1");
    if (OnceIn(4)) {
      pod.Set("/spec/tolerations",
              OneOf({R"([{"key": "sunk.coreweave.com/lock", "operator": "Exists"}])",
                     R"([{"key": "sunk.coreweave.com/lock", "value": "x"}])",
                     R"([{"operator": "Exists"}])"}));
    }
    if (OnceIn(6)) {
      const Words change =
          Split(OneOf({R"(/spec/nodeName "n1")", R"(/spec/containers/0/name "Main")",
                       R"(/spec/containers/0/resources/limits {"cpu":"999"})",
                       R"(/spec/containers/0/resources/requests {"cpu":"1"})",
                       R"(/spec/containers/0/resources/requests/ephemeral-storage "1Gi")",
                       R"(/spec/containers/1 {"name":"b","image":"b"})",
                       R"(/spec/initContainers [{"name":"b","image":"b"}])",
                       R"(/spec/priorityClassName "system-node-critical")",
                       R"(/spec/activeDeadlineSeconds 60)"}),
                ' ');
      pod.Set(change[0], change[1]);
    }
    return pod;
  }

  std::mt19937 random_{1};
};

TEST_F(OrdinaryPods, BothRoutesGiveTheSamePodAndTheSameRefusals) {
  for (const char* component : {"scheduler", "webhook"})
    Restart(component, R"(namespaceUsers: {"lab-*": "2000-2999,bob"})");
  Await("the rule to be published", [] {
    return Contains(ApiGet("/api/v1/namespaces/berth-system/configmaps/berth-admission")["/data"],
                    "lab-");
  });
  const std::map<std::string, std::string> namespaces = {
      {"lone", R"("berth.slurm/users": "2001")"},
      {"named", R"("berth.slurm/users": "root, bob", "berth.slurm/default-user": "bob")"},
      {"anyone",
       R"("berth.slurm/users": "*", "berth.slurm/default-user": "2002", "berth.slurm/account": "prod")"},
      {"ranged",
       R"("berth.slurm/users": "2000-2999", "berth.slurm/default-user": "2999", "berth.slurm/partition": "high")"},
      {"slurm-alice", ""},
      {"slurm-admin", ""},
      {"lab-1", ""},
      {"lab-2", R"("berth.slurm/users": "3000")"},
      {"slurm-root", ""},
      {"nobodys", ""},
      {"falling", R"("berth.slurm/users": "2001,9-1", "berth.slurm/default-user": "2001")"},
      {"mistyped", R"("berth.slurm/users": "2001", "berth.slurm/default-user": "1x")"}};
  std::map<std::string, int> by_policy;
  int refused = 0;
  for (const auto& [ns, annotations] : namespaces) {
    MakeNamespace(ns, annotations);
    for (int turn = 0; turn < 60; ++turn) {
      const Pod pod = turn == 0   ? Pod("p")
                      : turn == 1 ? Pod("p").Sunk("user-id", "2001")
                                  : RandomPod();
      const Outcome first = Try(ns, pod);
      const Outcome second = Try(ns, ForTheWebhook(pod));
      ASSERT_EQ(first.pod, second.pod) << ns << pod.Json();
      // The webhook labels no pod that it has warned of.
      if (first.checked == "by-policy") {
        ASSERT_EQ(second.checked, "true") << ns << pod.Json();
        ++by_policy[ns];
      }
      refused += first.pod.starts_with("admission webhook") ? 1 : 0;
    }
  }
  using testing::Key;
  EXPECT_THAT(by_policy, testing::UnorderedElementsAre(
                             Key("lone"), Key("named"), Key("anyone"), Key("ranged"),
                             Key("slurm-alice"), Key("slurm-admin"), Key("lab-1"), Key("lab-2")));
  EXPECT_GT(refused, 200);
}

TEST_F(OrdinaryPods, HaveNoOtherSettingThanTheFiveThatThePolicyKnows) {
  for (const auto& [key, setting] : names::kSpellings) {
    const Pod pod = Pod("p").Annotate(std::string(key), "2");
    const Outcome outcome = Try(Namespace(), pod);
    EXPECT_EQ(outcome.pod, Try(Namespace(), ForTheWebhook(pod)).pod) << key;
    const bool takes_a_number =
        key == kSunk + "user-id" || key == kSunk + "account" || key == kSunk + "qos";
    EXPECT_EQ(outcome.checked == "by-policy", takes_a_number) << key;
  }
}

TEST_F(OrdinaryPods, CostNoCallAndRun) {
  const double before = Metric("berth_webhook_requests_total", kWebhookMetrics);
  Create(Pod("p").Request("cpu", "100m"));
  EXPECT_EQ(AwaitRunning("p")["/spec/containers/0/resources/limits"],
            R"({"cpu":"1","memory":"64Mi"})");
  EXPECT_EQ(Metric("berth_webhook_requests_total", kWebhookMetrics), before);
}

TEST_F(OrdinaryPods, OnlyAPersonIsToldOfTheLoweredGracePeriod) {
  const Pod pod = Pod("p").Remove("/spec/terminationGracePeriodSeconds");
  const Object programs = Object::Parse(
      Kubectl({"--as=system:serviceaccount:default:program", "--as-group=system:masters", "create",
               "--dry-run=server", "-ojson", "-f-"},
              pod.Json()));
  const auto [persons, warnings] = Admit(pod);
  EXPECT_EQ(programs.Label(kChecked), "by-policy");
  EXPECT_EQ(programs["/spec"], persons["/spec"]);
  EXPECT_THAT(warnings, HasSubstr("lowered from 30 to 24"));
}

TEST_F(OrdinaryPods, AnEditedCopyIsJudgedAgain) {
  const Object original = Admit(Pod("p")).object;
  ASSERT_EQ(original.Label(kChecked), "by-policy");
  EXPECT_EQ(Admit(CopyOf(original)).object["/spec"], original["/spec"]);
  EXPECT_THAT(Refusal(CopyOf(original).Grace(99)), HasSubstr("is 99"));
}

TEST_F(OrdinaryPods, OneThatAnotherWebhookChangesGoesToBerthsAfterAll) {
  // A copy that keeps its label is just what another webhook would pass on.
  const auto select = [](const std::string& selector) {
    Exec({"kubectl", "patch", "mutatingadmissionpolicybinding", "berth-copies", "--type=merge",
          "-p", R"({"spec": {"matchResources": )" + selector + "}}"});
  };
  select(
      R"({"objectSelector": {"matchExpressions": [{"key": "app", "operator": "DoesNotExist"}]}})");
  Defer([select] { select("null"); });
  const Pod admitted = CopyOf(Admit(Pod("p").Label("app", "x")).object);
  Await("the copy to pass", [&] { return Try(Namespace(), admitted).checked == "by-policy"; });

  for (const Pod& changed :
       {Pod(admitted).Set("/spec/containers/1", R"({"name": "sidecar", "image": "b"})"),
        Pod(admitted).Request("cpu", "3"), Pod(admitted).Request("memory", "32Mi"),
        Pod(admitted).Sunk("exclusive", "none"), Pod(admitted).Set("/spec/nodeName", R"("n1")")}) {
    const Outcome outcome = Try(Namespace(), changed);
    EXPECT_NE(outcome.checked, "by-policy") << changed.Json();
    EXPECT_EQ(outcome.pod, Try(Namespace(), ForTheWebhook(changed)).pod);
  }
}

}  // namespace
}  // namespace berth::e2e
