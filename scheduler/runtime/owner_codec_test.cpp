#include "scheduler/runtime/owner_codec.h"

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <nlohmann/json.hpp>

#include "bridge/kube/codec.h"

namespace berth::runtime {
namespace {

std::uint32_t SizeOfJob(int succeeded, const std::string& failed_indexes) {
  return DecodeOwner({{"spec", {{"parallelism", 8}, {"completions", 10}}},
                      {"status", {{"succeeded", succeeded}, {"failedIndexes", failed_indexes}}}})
      .quorum.size;
}

TEST(Owners, AJobsGangIsThePodsThatItHasYetToRun) {
  EXPECT_EQ(SizeOfJob(0, ""), 8U);
  EXPECT_EQ(SizeOfJob(3, ""), 7U);
  EXPECT_EQ(SizeOfJob(3, "1,3-5"), 3U);
  EXPECT_EQ(SizeOfJob(0, "0-4294967295"), 0U);
}

core::Owner DecodePodGroup(const std::string& version, const char* spec) {
  return DecodeOwner({{"apiVersion", "scheduling.k8s.io/" + version},
                      {"kind", "PodGroup"},
                      {"spec", nlohmann::json::parse(spec)}});
}

// The shapes are those of Kubernetes' documentation and API types, which the local cluster
// predates.
TEST(Owners, KubernetesOwnPodGroupsAreRead) {
  const core::Owner of_1_36 = DecodePodGroup("v1alpha2", R"({
      "podGroupTemplateRef": {"workload": {"workloadName": "w", "podGroupTemplateName": "t"}},
      "schedulingPolicy": {"gang": {"minCount": 4}}})");
  const core::Owner of_1_37 = DecodePodGroup("v1beta1", R"({
      "workloadRef": {"workloadName": "w", "templateName": "t"},
      "schedulingPolicy": {"gang": {"minCount": 4}}})");
  for (const core::Owner& group : {of_1_36, of_1_37}) {
    EXPECT_EQ(group.quorum.size, 4U);
    EXPECT_EQ(group.controller.value().kind + " " + group.controller->name, "Workload w");
  }
  EXPECT_EQ(DecodePodGroup("v1beta1", R"({"schedulingPolicy": {"basic": {}}})").quorum.size, 1U);

  const core::Owner of_1_35 = DecodeOwner(nlohmann::json::parse(R"({
      "apiVersion": "scheduling.k8s.io/v1alpha1", "kind": "Workload",
      "spec": {"podGroups": [{"name": "driver", "policy": {"basic": {}}},
                             {"name": "workers", "policy": {"gang": {"minCount": 4}}}]}})"));
  EXPECT_EQ(of_1_35.groups.at("driver").size, 1U);
  EXPECT_EQ(of_1_35.groups.at("workers").size, 4U);
}

TEST(Owners, APodGroupThatAsksForMoreIsNotTakenForAPlainOne) {
  for (
      const char* spec :
      {R"({"schedulingPolicy": {"elastic": {}}})", R"({"schedulingPolicy": {"gang": {}}})",
       R"({"schedulingPolicy": {"basic": {}}, "parentCompositePodGroupName": "all"})",
       R"({"schedulingPolicy": {"basic": {}}, "schedulingConstraints": {"topology": [{"key": "rack"}]}})"}) {
    EXPECT_NE(DecodePodGroup("v1beta1", spec).quorum.unreadable, "") << spec;
  }
}

TEST(Owners, APodNamesItsGroupInEitherWay) {
  const auto group_in = [](const char* spec) {
    return kube::DecodePod({{"spec", nlohmann::json::parse(spec)}}).scheduling_group;
  };
  EXPECT_EQ(group_in("{}"), nullptr);
  EXPECT_EQ(group_in(R"({"schedulingGroup": {"podGroupName": "g"}})")->name, "g");
  const auto older =
      group_in(R"({"workloadRef": {"name": "w", "podGroup": "g", "podGroupReplicaKey": "0"}})");
  EXPECT_EQ(older->workload + older->name + older->replica, "wg0");
}

TEST(Owners, NoListOfIndexesMakesAGangLarger) {
  EXPECT_TRUE(rc::check([] {
    const auto list = *rc::gen::container<std::string>(rc::gen::elementOf(std::string("0129,- x")));
    RC_ASSERT(SizeOfJob(3, list) <= 7U);
  }));
}

}  // namespace
}  // namespace berth::runtime
