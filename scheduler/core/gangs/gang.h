#pragma once

#include "scheduler/core/gangs/latecomers.h"
#include "scheduler/core/ordering/workload.h"

namespace berth::core {

// Pods that start together, in one job, or not at all.
class Gang final : public Workload {
 public:
  Gang(SharedOrdering& shared, WorkloadKey key, GangRolls& rolls)
      : Workload(shared, std::move(key)), rolls_(rolls) {}

  void Recover() override;

 private:
  void ObservePods() override;
  void AdvanceJob(Allocation& live) override;
  void SeekJob() override;
  // A reconcile visits every member, and every member brings a few events.
  Duration Rest() const override {
    return Duration(roster.Pods().size() / kMembersForEachMillisecond);
  }
  void ObserveReplacement(ManagedPod& pod, const Reason& reason) override;

  bool QueuesForTooMany(const Allocation& live) const;
  void OfferVacancies();
  std::optional<Order> MakeOrder();
  bool Gather(std::vector<ManagedPod*>& members);
  void SayIncomplete(const Pod& first, std::size_t existing, std::uint32_t size);

  static constexpr std::size_t kMembersForEachMillisecond = 5;
  GangRolls& rolls_;
  std::size_t staying_at_order_ = 0;
  Latecomers latecomers_{shared_, *this, rolls_};
};

}  // namespace berth::core
