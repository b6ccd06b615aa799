#include "scheduler/sim/parent_promises.h"

#include "scheduler/sim/promises.h"

namespace berth::sim {
namespace {

BrokenPromise Misplaced(const PodLife& life, const std::string& node, std::string_view why) {
  return BrokenPromise(1, fmt::format("{} is bound to {} on job {}, {}", life.pod.uid.value, node,
                                      life.job->job.id.value, why));
}

}  // namespace

bool IsInside(const PodLife& life) { return life.job && !life.job->mark; }

void CheckPlacementByParent(const PodLife& life, const std::string& node) {
  if (!life.parent) return;
  const std::string_view placement = ValueOf(life.pod.annotations, names::kParentPlacement);
  if (!placement.empty() && IsInside(life) != (placement == "inside"))
    throw Misplaced(life, node, "which is not the placement that it names");
  const bool may_leave =
      placement == "anywhere" ||
      (placement.empty() && life.pod.annotations.contains("sunk.coreweave.com/partition"));
  if (!may_leave && std::ranges::count(life.parent->granted, node) == 0)
    throw Misplaced(life, node, "away from its parent");
}

void CheckSeatInside(const World& world, const PodLife& life, const std::string& node) {
  const Job& job = life.job->job;
  if (ValueOf(life.pod.annotations, names::kParentJob) != std::to_string(job.id.value))
    throw Misplaced(life, node, "which is not its parent");
  if (job.per_node.cpus < kNodeSize.cpus) throw Misplaced(life, node, "which shares its node");
  if (GpusAmong(life.pod.requests) > 0) throw Misplaced(life, node, "with a GPU of its parent's");
  Portion load = Portion::RequestedBy(life.pod);
  for (const auto& [uid, other] : world.kubernetes.pods) {
    if (other->running && other->job == life.job && other->pod.node_name == node)
      load = load + Portion::RequestedBy(other->pod);
  }
  if (!load.FitsIn(Portion::Of(job.per_node))) throw Misplaced(life, node, "beyond its grant");
}

}  // namespace berth::sim
