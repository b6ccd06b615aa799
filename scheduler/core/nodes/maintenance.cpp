#include "scheduler/core/nodes/maintenance.h"

#include <algorithm>

namespace berth::core {
namespace {

// Berth and SUNK drain a node for a cordon, or for one pod that will not stop. Neither asks the
// other pods to go.
constexpr std::string_view kSchedulersReason = "scheduler: k8s ";

}  // namespace

std::set<std::string> Maintenance::Observe(const std::vector<SlurmNode>& nodes, Ticket ticket) {
  read_at_ = ticket;
  const Time now = context_.Now();
  std::map<std::string, Notice> notices;
  for (const SlurmNode& node : nodes) {
    if (node.drained && !node.reason.starts_with(kSchedulersReason))
      notices[node.name] = {.since = now, .reason = node.reason};
  }
  for (const SlurmReservation& it : slurm_.Reservations()) {
    if (!it.is_maintenance || it.start > now || it.end <= now) continue;
    for (const std::string& node : it.nodes) notices.try_emplace(node, Notice{now, it.name});
  }
  std::set<std::string> begun;
  for (auto& [node, notice] : notices) {
    const auto known = notices_.find(node);
    if (known != notices_.end() && known->second.reservation == notice.reservation) {
      notice.since = known->second.since;
    } else {
      begun.insert(node);
    }
  }
  notices_ = std::move(notices);
  return begun;
}

const Maintenance::Notice* Maintenance::On(const std::string& node,
                                           const std::string& own_reservation) const {
  const auto found = notices_.find(node);
  if (found == notices_.end()) return nullptr;
  return !own_reservation.empty() && found->second.reservation == own_reservation ? nullptr
                                                                                  : &found->second;
}

}  // namespace berth::core
