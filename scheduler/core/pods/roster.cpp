#include "scheduler/core/pods/roster.h"

namespace berth::core {

std::vector<ManagedPod*> Roster::Waiting() const {
  std::vector<ManagedPod*> waiting;
  for (const auto& [arrival, pod] : Pods()) {
    if (pod->Waits()) waiting.push_back(pod);
  }
  return waiting;
}

ManagedPod* Roster::Find(const PodUid& uid) const {
  ManagedPod* pod = table_.Find(uid);
  return pod != nullptr && pod->Key() == key_ ? pod : nullptr;
}

Allocation* Roster::Live() const {
  for (Allocation* allocation : Jobs()) {
    if (allocation->IsLive()) return allocation;
  }
  return nullptr;
}

std::vector<PodPtr> Roster::ObjectsOf(const Order& order) const {
  std::vector<PodPtr> pods = order.pods;
  for (PodPtr& pod : pods) {
    if (const ManagedPod* managed = Find(pod->uid)) pod = managed->Object();
  }
  return pods;
}

bool Roster::IsWhole(const Allocation& allocation) const {
  return std::ranges::all_of(allocation.Ordered()->pods, [&](const PodPtr& ordered) {
    const ManagedPod* pod = Find(ordered->uid);
    return pod != nullptr && (pod->Waits() || (allocation.seats.Find(ordered->uid) &&
                                               !pod->Is(PodState::kPreparing)));
  });
}

}  // namespace berth::core
