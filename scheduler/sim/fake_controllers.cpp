#include "scheduler/sim/fake_controllers.h"

#include <algorithm>

#include "scheduler/sim/pod_builder.h"

namespace berth::sim {
namespace {

const char* const kElasticGang = "group";
const char* const kService = "service";

std::vector<Pod> ShapeGang(World& world, const std::string& gang) {
  Timeline& chance = world.timeline;
  const int size = chance.Between(2, 3);
  world.kubernetes.owners[gang].quorum.size = size;
  PodBuilder worker = PodBuilder("").Cpus(chance.Between(1, 2));
  if (chance.Percent(40)) worker.Mebibytes(3072);
  if (chance.Percent(20)) worker.Account("research");
  if (world.site.services && chance.Percent(30)) worker.Minutes(1).ReplacedBeforeTimeLimit();
  if (world.site.services && chance.Percent(30)) worker.Grace(Seconds(40));
  const PodBuilder launcher = PodBuilder(worker).Millicpus(100).Mebibytes(64);
  if (chance.Percent(30)) worker.Gpus(1);
  if (world.site.dra && chance.Percent(40)) {
    worker.ClaimFrom(kChannelClass);
  } else if (chance.Percent(20)) {
    worker.MaxNodes(size - 1);
  }
  const bool has_launcher = chance.Percent(30);
  std::vector<Pod> members;
  for (int rank = 0; rank < size + (gang == kElasticGang ? 2 : 0); ++rank) {
    PodBuilder member = rank == 0 && has_launcher ? launcher : worker;
    members.push_back(gang == kElasticGang ? member.InPodGroup(gang).OfReplicaSet(gang)
                                           : member.InGang(gang, rank));
  }
  return members;
}

std::vector<Pod> ShapeService(World& world, const std::string& name) {
  Timeline& chance = world.timeline;
  world.kubernetes.budgets[name] = chance.Between(0, 1);
  PodBuilder replica =
      PodBuilder("").OfReplicaSet(name).Minutes(1).Grace(Seconds(chance.Between(5, 60)));
  if (chance.Percent(70)) replica.ReplacedBeforeTimeLimit();
  if (world.site.pools && chance.Percent(50)) replica.InPool(250);
  return std::vector<Pod>(chance.Between(1, 3), replica);
}

void Fill(World& world, const std::string& controller,
          std::vector<Pod> (*shape)(World&, const std::string&)) {
  const std::vector<LifePtr> pods = world.kubernetes.PodsOf(controller);
  std::vector<Pod>& templates = world.templates[controller];
  if (pods.empty()) templates = shape(world, controller);
  for (std::size_t place = 0; place < templates.size(); ++place) {
    const std::string stem = fmt::format("{}-{}-", controller, place);
    const auto is_there = [&](const LifePtr& life) { return life->pod.name.starts_with(stem); };
    if (std::ranges::any_of(pods, is_there) || world.timeline.Percent(10)) continue;
    Pod pod = templates[place];
    pod.name = stem + std::to_string(world.kubernetes.history.size());
    // A rollout.
    if (controller == kElasticGang && world.timeline.Percent(15)) {
      pod.labels[std::string(names::kTemplateHash)] = pod.name;
    }
    world.kubernetes.Create(std::move(pod))->slow_kubelet = world.timeline.Percent(10);
  }
}

std::string AnyGang(World& world) {
  const int number = world.timeline.Between(0, 2);
  return number == 0 ? kElasticGang : fmt::format("gang{}", number);
}

}  // namespace

void FillAnyGang(World& world) { Fill(world, AnyGang(world), ShapeGang); }

void FillService(World& world) { Fill(world, kService, ShapeService); }

void RecreateAnyGang(World& world) {
  const std::string gang = AnyGang(world);
  for (const LifePtr& member : world.kubernetes.PodsOf(gang)) world.kubernetes.Delete(member);
  Fill(world, gang, ShapeGang);
}

}  // namespace berth::sim
