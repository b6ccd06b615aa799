#include "scheduler/core/allocations/seat_checks.h"

#include <algorithm>
#include <map>

#include "scheduler/core/explain/endings.h"

namespace berth::core {
namespace {

bool IsInUse(const Allocation& allocation, const Seat& seat) {
  const std::string& ns = allocation.Mark().ns;
  return seat.pod && seat.MayRun() && !seat.slurm_node.empty() &&
         (ns.empty() || seat.pod->ns == ns);
}

}  // namespace

std::vector<const Seat*> SeatsInUse(const Allocation& allocation) {
  std::vector<const Seat*> in_use;
  for (const auto& [uid, seat] : allocation.seats.All()) {
    if (IsInUse(allocation, seat)) in_use.push_back(&seat);
  }
  return in_use;
}

std::optional<Reason> FindMisfit(const Allocation& allocation, const Seat& seat) {
  if (!IsInUse(allocation, seat)) return std::nullopt;
  // Portions are checked together.
  const NodeGrant needs = seat.portion ? NodeGrant{.gpus = seat.gpus} : NeedsOf(*seat.pod);
  if (allocation.Grants(seat.slurm_node, needs)) return std::nullopt;
  return explain::PodNotCovered(allocation.Record().On(seat.slurm_node), *seat.pod,
                                NeedsOf(*seat.pod), seat.slurm_node);
}

std::optional<Reason> FindOverload(const Allocation& allocation) {
  std::map<std::string, Portion> by_node;
  for (const Seat* seat : SeatsInUse(allocation)) {
    if (!seat->portion || seat->is_surplus) continue;
    Portion& sum = by_node[seat->slurm_node];
    sum = sum + *seat->portion;
  }
  for (const auto& [node, load] : by_node) {
    const Job& job = allocation.Record().On(node);
    if (!load.FitsIn(Portion::Of(job.per_node))) return explain::PodsNotCovered(job, load);
  }
  return std::nullopt;
}

std::vector<PodUid> SurplusOfSharers(std::vector<const Seat*> seats, Portion grant) {
  std::map<std::string_view, Portion> loads;
  for (const Seat* seat : seats)
    loads[seat->slurm_node] = loads[seat->slurm_node] + seat->portion.value_or(Portion());
  std::erase_if(seats, [&](const Seat* seat) { return loads[seat->slurm_node].FitsIn(grant); });
  std::ranges::sort(seats, std::greater(), [](const Seat* seat) {
    return std::tuple(seat->is_surplus, seat->IsLeaving(), seat->since, seat->pod->created,
                      seat->pod->uid);
  });
  std::vector<PodUid> surplus;
  for (const Seat* seat : seats) {
    Portion& load = loads[seat->slurm_node];
    if (load.FitsIn(grant)) continue;
    load = load - seat->portion.value_or(Portion());
    surplus.push_back(seat->pod->uid);
  }
  return surplus;
}

}  // namespace berth::core
