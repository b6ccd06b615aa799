#include "scheduler/sim/obstacles.h"

#include "scheduler/sim/fake_controllers.h"
#include "scheduler/sim/pod_builder.h"

namespace berth::sim {
namespace {

constexpr Seconds kLasting{86'400};

void DrainAsKubectlDoes(World& world, const std::string& node, Duration length) {
  world.kubernetes.SetCordon(node, true);
  for (const auto& [uid, life] : std::map(world.kubernetes.pods)) {
    if (life->exists && life->pod.node_name == node) world.kubernetes.Delete(life);
  }
  world.timeline.After(length, [&world, node] { world.kubernetes.SetCordon(node, false); });
}

}  // namespace

void PlaceAnyObstacle(World& world) {
  Timeline& chance = world.timeline;
  const std::string node = kNodeNames[chance.Between(0, std::ssize(kNodeNames) - 1)];
  const Duration length = chance.Percent(50) ? Duration(kLasting) : chance.UpTo(Seconds(60));
  const int roll = chance.Between(0, 3);
  if (roll == 0) return DrainAsKubectlDoes(world, node, length);
  if (roll == 1) return world.slurm.Reserve({node}, chance.Now(), chance.Now() + length);
  if (roll == 2) {
    const Time start = chance.Now() + kLasting;
    return world.slurm.Reserve({std::begin(kNodeNames), std::end(kNodeNames)}, start,
                               start + length);
  }
  world.kubernetes.Create(PodBuilder(fmt::format("repeller-{}", world.kubernetes.history.size()))
                              .RepellingNoisyPods(chance.Percent(50) ? "zone" : "site"));
}

}  // namespace berth::sim
