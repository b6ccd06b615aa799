#include "bridge/policy/owners.h"

#include <gmock/gmock.h>

#include <map>

#include "bridge/model/annotations.h"

namespace berth {
namespace {

using testing::ElementsAre;

// `controllers` gives each owner's own, by name.
std::vector<std::string> OwnersVisited(const Pod& pod,
                                       const std::map<std::string, OwnerReference>& controllers) {
  std::vector<std::string> visited;
  VisitOwners(pod, [&](const OwnerName& name, const std::string& uid) {
    visited.push_back(name.kind + " " + name.name + ":" + uid);
    const auto found = controllers.find(name.name);
    return found == controllers.end() ? std::nullopt : std::optional(found->second);
  });
  return visited;
}

TEST(VisitOwners, TakesAGroupBeforeTheControllersAndEachOnce) {
  Pod pod;
  pod.labels[std::string(names::kLwsName)] = "model";
  pod.controller = {"apps/v1", "StatefulSet", "leaders", "1"};
  const OwnerReference set{"leaderworkerset.x-k8s.io/v1", "LeaderWorkerSet", "model", "2"};
  EXPECT_THAT(OwnersVisited(pod, {{"leaders", set}}),
              ElementsAre("LeaderWorkerSet model:", "StatefulSet leaders:1"));
}

TEST(VisitOwners, KnowsTheUidOfAGroupThatIsTheController) {
  Pod pod;
  pod.controller = {"batch/v1", "Job", "tonight", "1"};
  EXPECT_THAT(OwnersVisited(pod, {{"tonight", {"batch/v1", "CronJob", "nightly", "2"}}}),
              ElementsAre("Job tonight:1", "CronJob nightly:2"));
}

TEST(VisitOwners, EndsARingAndALongChain) {
  const auto link = [](int number) {
    return OwnerReference{"example.com/v1", "Link", std::to_string(number), ""};
  };
  Pod pod;
  pod.controller = link(0);
  EXPECT_THAT(OwnersVisited(pod, {{"0", link(1)}, {"1", link(0)}}),
              ElementsAre("Link 0:", "Link 1:"));
  std::map<std::string, OwnerReference> chain;
  for (int number = 0; number < 100; ++number) chain[std::to_string(number)] = link(number + 1);
  EXPECT_EQ(OwnersVisited(pod, chain).size(), kMostOwners);
}

}  // namespace
}  // namespace berth
