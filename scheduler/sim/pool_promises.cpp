#include "scheduler/sim/pool_promises.h"

#include "bridge/model/number.h"
#include "scheduler/sim/parent_promises.h"

namespace berth::sim {
namespace {

std::uint32_t NumberIn(const Pod& pod, std::string_view key) {
  return ParseNumber<std::uint32_t>(ValueOf(pod.annotations, key)).value_or(0);
}

std::chrono::minutes LimitOf(const Pod& pod) {
  return std::chrono::minutes(NumberIn(pod, "sunk.coreweave.com/timeout"));
}

}  // namespace

bool IsPieceOfPool(const SlurmJob& job) {
  return job.mark && job.mark->key.value.starts_with(kPoolKeyPrefix);
}

void CheckSeatInPool(const World& world, const PodLife& life, const StringMap& annotations) {
  const Pod& pod = life.pod;
  const SlurmJob& piece = *life.job;
  const auto broken = [&](std::string_view why) {
    return BrokenPromise(
        1, fmt::format("{} is seated in job {}, {}", pod.uid.value, piece.job.id.value, why));
  };
  if (piece.mark->ns != pod.ns ||
      piece.job.user_id != NumberIn(pod, "sunk.coreweave.com/user-id") ||
      piece.mark->parent.value != NumberIn(pod, names::kParentJob)) {
    throw broken("which is another pool's");
  }
  Portion load = Portion::RequestedBy(pod);
  for (const auto& [uid, other] : world.kubernetes.pods) {
    if (other->running && other->job == life.job) load = load + Portion::RequestedBy(other->pod);
  }
  if (!load.FitsIn(Portion::Of(piece.job.per_node))) throw broken("beyond its grant");

  // A Binding can take long to land, so the time counts from when it was sent.
  const Time seated = ReadPodMark({.uid = pod.uid, .annotations = annotations})->seat->since;
  const bool is_founder = std::ranges::none_of(world.kubernetes.all_pods, [&](const auto& entry) {
    return entry.second->job == life.job && entry.second.get() != &life;
  });
  for (const SlurmReservation& it : world.slurm.reservations) {
    const bool is_known = seated > std::max(it.start, world.disturbed_until) + Seconds(10);
    if (is_founder || !is_known || seated + Seconds(1) >= it.end) continue;
    if (std::ranges::count(it.nodes, piece.granted.front()) > 0) throw broken("during maintenance");
  }

  const auto minutes = piece.submission.request.time_limit_minutes;
  if (!minutes) return;
  if (LimitOf(pod).count() == 0) throw broken("which has a time limit that the pod lacks");
  const Time end = *piece.job.start + std::chrono::minutes(*minutes);
  if (!is_founder && seated + LimitOf(pod) > end) throw broken("which ends too soon");
}

std::optional<Time> EndOfTimeInPool(const PodLife& life) {
  if (!life.job || !(IsPieceOfPool(*life.job) || IsInside(life)) || LimitOf(life.pod).count() == 0)
    return std::nullopt;
  return ReadPodMark(life.pod)->seat->since + LimitOf(life.pod);
}

}  // namespace berth::sim
