#include "scheduler/sim/gang_promises.h"

#include <algorithm>

#include "bridge/model/number.h"
#include "bridge/policy/text.h"
#include "scheduler/core/gangs/membership.h"
#include "scheduler/sim/pool_promises.h"

namespace berth::sim {

bool SharesNodes(const SlurmJob& job) { return job.mark && job.mark->members != 0; }

bool IsOfGang(const SlurmJob& job) {
  return job.mark && job.mark->key.value.starts_with(kGangKeyPrefix);
}

bool HasKeptAMemberWaiting(const World& world, const SlurmJob& job) {
  constexpr Seconds kLongWait{5};
  return std::ranges::any_of(world.kubernetes.all_pods, [&](const auto& entry) {
    const PodLife& life = *entry.second;
    const Time until = life.job ? life.bound_at : life.removed_at.value_or(world.timeline.Now());
    return life.gangs.contains(job.mark->key) &&
           until >= std::max(life.pod.created, *job.job.start) + kLongWait;
  });
}

void CheckPlaceInGang(const World& world, const PodLife& life, const std::string& node) {
  const Pod& pod = life.pod;
  const auto gang = core::GangOf(world.site.config, pod);
  if (!gang && !IsOfGang(*life.job)) return;
  const auto broken = [&](std::string_view why) {
    return BrokenPromise(1, fmt::format("{} is bound to {} on job {}, {}", pod.uid.value, node,
                                        life.job->job.id.value, why));
  };
  if (life.job->held_for != gang) {
    if (IsOfGang(*life.job) || IsPieceOfPool(*life.job)) throw broken("which is not for its gang");
    const auto has_run = [&](const auto& entry) {
      const PodLife& other = *entry.second;
      return other.job && other.job->held_for == gang;
    };
    const auto& owner = world.kubernetes.owners.at(GroupOf(pod)->name);
    if (owner.quorum.size == 1 || std::ranges::any_of(world.kubernetes.all_pods, has_run)) return;
    throw broken("before its gang's minimum has started");
  }

  const std::string_view rank = ValueOf(pod.annotations, names::kRank);
  const std::size_t size =
      SharesNodes(*life.job) ? life.job->mark->members : life.job->granted.size();
  if (ParseNumber<std::uint32_t>(rank).value_or(size) >= size) throw broken("with no rank in it");
  if (!text::Contains(text::Split(ValueOf(pod.annotations, names::kNodes)), node)) {
    throw broken("and is told of other nodes");
  }
  const std::string_view partition = ValueOf(pod.annotations, "sunk.coreweave.com/partition");
  if (!partition.empty() && partition != life.job->job.partition)
    throw broken("in another partition");
  Portion load = Portion::RequestedBy(pod);
  for (const auto& [uid, other] : world.kubernetes.pods) {
    // A member on a node that the job has lost is left to a drain.
    if (!other->running || !other->job->IsOneWith(*life.job) ||
        !other->job->held.contains(other->pod.node_name))
      continue;
    if (ValueOf(other->pod.annotations, names::kRank) == rank)
      throw broken("with the rank of " + uid.value);
    if (other->pod.node_name == node) load = load + Portion::RequestedBy(other->pod);
  }
  if (!load.FitsIn(Portion::Of(life.job->job.per_node))) throw broken("beyond its grant");
}

}  // namespace berth::sim
