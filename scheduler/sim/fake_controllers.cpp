#include "scheduler/sim/fake_controllers.h"

#include <algorithm>

#include "scheduler/sim/pod_builder.h"

namespace berth::sim {
namespace {

const char* const kWorkerSet = "lws";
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
  PodBuilder launcher = PodBuilder(worker).Millicpus(100).Mebibytes(64);
  if (chance.Percent(30)) worker.Gpus(1);
  if (world.site.dra && chance.Percent(40)) {
    worker.ClaimFrom(kChannelClass);
  } else if (chance.Percent(20)) {
    worker.MaxNodes(size - 1);
  }
  if (chance.Percent(20)) worker.Limits({});
  const bool has_launcher = chance.Percent(45);
  // Either makes it a shape of its own.
  if (chance.Percent(50)) {
    world.site.has_partitions ? launcher.Annotate("sunk.coreweave.com/partition", "east")
                              : launcher.Annotate("sunk.coreweave.com/qos", "heads");
  }
  std::vector<Pod> members;
  for (int rank = 0; rank < size + (gang == kElasticGang ? 2 : 0); ++rank) {
    PodBuilder member = rank == 0 && has_launcher ? launcher : worker;
    if (gang == kElasticGang) {
      members.push_back(member.InPodGroup(gang).OfReplicaSet(gang));
    } else if (gang == kWorkerSet) {
      members.push_back(member.OfReplicaSet(gang).InLeaderWorkerSet(gang, rank, size));
    } else {
      members.push_back(member.InGang(gang, rank));
    }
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

// `sloppy`: it leaves some out, and their kubelets may be slow.
void Fill(World& world, const std::string& controller, bool sloppy) {
  const std::vector<LifePtr> pods = world.kubernetes.PodsOf(controller);
  const std::vector<Pod>& templates = world.templates[controller];
  for (std::size_t place = 0; place < templates.size(); ++place) {
    const std::string stem = fmt::format("{}-{}-", controller, place);
    const auto is_there = [&](const LifePtr& life) { return life->pod.name.starts_with(stem); };
    if (std::ranges::any_of(pods, is_there) || (sloppy && world.timeline.Percent(10))) continue;
    Pod pod = templates[place];
    pod.name = stem + std::to_string(world.kubernetes.history.size());
    // A rollout.
    if (controller == kElasticGang && world.timeline.Percent(15)) {
      pod.labels[std::string(names::kTemplateHash)] = pod.name;
    }
    const LifePtr life = world.kubernetes.Create(std::move(pod));
    life->slow_kubelet = sloppy && world.timeline.Percent(10);
    life->revision = world.revisions[controller];
  }
}

void Reshape(World& world, const std::string& controller) {
  world.templates[controller] =
      (controller == kService ? ShapeService : ShapeGang)(world, controller);
  ++world.revisions[controller];
}

void FillOrStart(World& world, const std::string& controller) {
  if (world.kubernetes.PodsOf(controller).empty()) Reshape(world, controller);
  Fill(world, controller, /*sloppy=*/true);
}

std::string AnyGang(World& world) {
  return kGangs[world.timeline.Between(0, std::ssize(kGangs) - 1)];
}

}  // namespace

void FillAnyGang(World& world) { FillOrStart(world, AnyGang(world)); }

void FillService(World& world) { FillOrStart(world, kService); }

void RecreateAnyGang(World& world) {
  const std::string gang = AnyGang(world);
  for (const LifePtr& member : world.kubernetes.PodsOf(gang)) world.kubernetes.Delete(member);
  FillOrStart(world, gang);
}

void RollOutPartOfAGang(World& world) {
  const std::string gang = world.timeline.Percent(70) ? kWorkerSet : kElasticGang;
  std::vector<LifePtr> members = world.kubernetes.PodsOf(gang);
  Reshape(world, gang);
  if (!members.empty()) world.kubernetes.Delete(world.timeline.OneOf(members));
  Fill(world, gang, /*sloppy=*/true);
}

void CompleteGang(World& world, const std::string& gang) {
  const std::vector<LifePtr> members = world.kubernetes.PodsOf(gang);
  const auto outdated = std::ranges::find_if(members, [&](const LifePtr& it) {
    return it->revision != world.revisions[gang] || it->was_edited;
  });
  if (outdated != members.end()) world.kubernetes.Delete(*outdated);
  Fill(world, gang, /*sloppy=*/false);
}

}  // namespace berth::sim
