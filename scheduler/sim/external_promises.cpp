#include "scheduler/sim/external_promises.h"

#include <algorithm>

#include "bridge/policy/text.h"

namespace berth::sim {
namespace {

std::vector<std::string> GpuIndexesOf(const PodLife& life) {
  return text::Split(ValueOf(life.pod.annotations, names::kGpuIndexes));
}

}  // namespace

bool HasLeftNoTrace(const PodLife& life) {
  const SlurmJob& job = *life.job;
  if (job.job.external && life.came_too_late) return true;
  return job.job.external && life.out_of_sight &&
         (job.is_forgotten || job.freed_unheld || life.lost_its_node);
}

void CheckEarlierPodsHaveStopped(const World& world, const PodLife& life, const std::string& node) {
  const SlurmJob& job = *life.job;
  const auto broken = [&](std::string_view why) {
    return BrokenPromise(2, fmt::format("{} is bound to {} on job {}, {}", life.pod.uid.value, node,
                                        job.job.id.value, why));
  };
  if (job.job.external == world.site.HasSlurmd(node)) throw broken("which is of the wrong kind");
  if (!job.job.external || job.is_forgotten) return;
  std::set<const SlurmJob*> counted;
  Portion sum = Portion::Of(job.job.per_node);
  for (const auto& [uid, other] : world.kubernetes.pods) {
    const bool is_there = other->running && other->pod.node_name == node && other->job != life.job;
    if (!is_there || HasLeftNoTrace(*other)) continue;
    // Once Slurm has forgotten a job, all that is known of it is what its pods request.
    if (other->job->is_forgotten) {
      sum = sum + Portion::RequestedBy(other->pod);
    } else if (counted.insert(other->job.get()).second) {
      sum = sum + Portion::Of(other->job->job.per_node);
    }
    const auto own = GpuIndexesOf(life);
    if (!sum.FitsIn(Portion::Of(kNodeSize)) ||
        std::ranges::find_first_of(own, GpuIndexesOf(*other)) != own.end()) {
      throw broken(fmt::format("while {} still uses what that was granted", uid.value));
    }
  }
}

void CheckNodeDeletion(const SlurmNode& node) {
  if (node.drained && std::ranges::count(node.features, RegistrarFeature(kInstallation)) > 0)
    return;
  throw BrokenPromise(
      4, fmt::format("Berth deletes {}, which is not its own drained node", node.name));
}

}  // namespace berth::sim
