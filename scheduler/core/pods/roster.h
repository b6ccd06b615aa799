#pragma once

#include <algorithm>
#include <functional>
#include <vector>

#include "scheduler/core/pods/pod_table.h"

namespace berth::core {

// The pods and the allocations of one workload.
class Roster {
 public:
  Roster(PodTable& table, Allocations& allocations, WorkloadKey key)
      : table_(table), allocations_(allocations), key_(std::move(key)) {}

  const WorkloadKey& Key() const { return key_; }

  // Oldest first.
  const PodTable::Pods& Pods() const { return table_.Of(key_); }
  std::vector<ManagedPod*> Waiting() const;
  bool IsEmpty() const { return table_.Of(key_).empty(); }
  bool Any(auto holds) const {
    const PodTable::Pods& pods = table_.Of(key_);
    return std::ranges::any_of(
        pods, [&](const auto& entry) { return std::invoke(holds, *entry.second); });
  }
  // Null too if it is another workload's.
  ManagedPod* Find(const PodUid& uid) const;

  std::vector<Allocation*> Jobs() const { return allocations_.Of(key_); }
  // The one on which pods run by right, or may come to. There is at most one.
  Allocation* Live() const;
  // Whether every pod that the allocation was ordered for still wants it.
  bool IsWhole(const Allocation& allocation) const;
  // The order's pods, as they are now.
  std::vector<PodPtr> ObjectsOf(const Order& order) const;

 private:
  PodTable& table_;
  Allocations& allocations_;
  const WorkloadKey key_;
};

}  // namespace berth::core
