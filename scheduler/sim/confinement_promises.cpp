#include "scheduler/sim/confinement_promises.h"

#include <algorithm>

#include "scheduler/sim/device_promises.h"
#include "scheduler/sim/external_promises.h"

namespace berth::sim {
namespace {

// As the kernel has them. These pods have at most one container.
Portion EnforcedOn(const Pod& pod) {
  if (pod.containers.empty()) return Portion::RequestedBy(pod);
  const Portion limits = pod.containers.front().limits;
  constexpr std::int64_t kPage = 4096;
  return {limits.millicpus > 0 ? limits.millicpus : Portion::kMost,
          limits.bytes > 0 ? limits.bytes / kPage * kPage : Portion::kMost};
}

bool Overlap(const std::vector<std::uint32_t>& a, const std::vector<std::uint32_t>& b) {
  return std::ranges::find_first_of(a, b) != a.end();
}

}  // namespace

void CheckConfinedAtBinding(const World& world, const PodLife& life, const std::string& node) {
  const auto broken = [&](std::string_view why) {
    return BrokenPromise(1, fmt::format("{} is bound to {} {}", life.pod.uid.value, node, why));
  };
  if (!world.site.config.confines) return;
  const SlurmJob& job = *life.job;
  const bool has_cores = world.site.agent && job.held.contains(node);
  if (!life.cores.empty() ? life.cores != job.cores.at(node) : has_cores)
    throw broken("with other cores than its job's");
  if (job.submission.request.sharing == Sharing::kNobody) return;
  Portion load = EnforcedOn(life.pod);
  for (const auto& [uid, other] : world.kubernetes.pods) {
    if (other->running && other->job == life.job && other->pod.node_name == node)
      load = load + EnforcedOn(other->pod);
  }
  if (!load.FitsIn(Portion::Of(job.job.per_node))) throw broken("with limits beyond its grant");
}

void CheckNoCoreHasTwoHolders(const World& world) {
  if (!world.site.agent) return;
  std::vector<const PodLife*> pinned;
  for (const auto& [uid, life] : world.kubernetes.pods) {
    if (!life->running || life->cores.empty() || SlurmTookItsNodeUnasked(*life) ||
        HasLeftNoTrace(*life))
      continue;
    const std::string& node = life->pod.node_name;
    const auto broken = [&, &uid = uid](const std::string& other) {
      return BrokenPromise(
          2, fmt::format("{} and {} have the same core of {}", uid.value, other, node));
    };
    for (const PodLife* other : pinned) {
      if (other->job != life->job && other->pod.node_name == node &&
          Overlap(other->cores, life->cores))
        throw broken(other->pod.uid.value);
    }
    for (const auto& [id, job] : world.slurm.jobs) {
      const bool is_native = !job->mark || job->mark->installation != kInstallation;
      if (is_native && job != life->job && job->held.contains(node) &&
          Overlap(job->cores.at(node), life->cores))
        throw broken(fmt::format("job {}", id.value));
    }
    pinned.push_back(life.get());
  }
}

}  // namespace berth::sim
