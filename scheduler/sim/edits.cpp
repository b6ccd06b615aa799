#include "scheduler/sim/edits.h"

#include "scheduler/sim/fake_controllers.h"
#include "scheduler/sim/pod_builder.h"

namespace berth::sim {
namespace {

void Toggle(StringMap& map, std::string_view key, const std::string& value) {
  if (map.erase(std::string(key)) == 0) map[std::string(key)] = value;
}

}  // namespace

void EditAnyField(World& world, const LifePtr& life) {
  if (!life->exists) return;
  Pod& pod = life->pod;
  const int field = world.timeline.Between(0, 9);
  world.timeline.Trace("kube: field {} of {} is edited", field, pod.uid.value);
  switch (field) {
    case 0:
      if (world.kubernetes.owners.contains(kElasticGang))
        Toggle(pod.labels, names::kPodGroup, kElasticGang);
      break;
    case 1:
      for (const std::string_view key : {names::kPodGroup, names::kLwsName})
        pod.labels.erase(std::string(key));
      pod.annotations.erase(std::string(names::kGang));
      break;
    case 2:
      pod.controller.reset();
      break;
    case 3:
      Toggle(pod.labels, "noisy", "yes");
      break;
    case 4:
      Toggle(pod.annotations, names::kPool, "true");
      break;
    case 5:
      if (!life->parent) Toggle(pod.annotations, "sunk.coreweave.com/account", "research");
      break;
    case 6:
      pod.tolerations.Add({.key = "example.com/spot", .op = "Exists"});
      break;
    case 7:
      pod.active_deadline = Seconds(3600);
      break;
    case 8:
      // A pod that grows once it runs is beyond its grant until it has been deleted.
      pod.requests["cpu"] =
          life->job || world.timeline.Percent(50) ? Quantity{100} : Quantity::Whole(2);
      break;
    default:
      pod.labels["edited"] = std::to_string(world.kubernetes.history.size());
  }
  life->was_edited = true;
  world.kubernetes.Publish(life);
}

}  // namespace berth::sim
