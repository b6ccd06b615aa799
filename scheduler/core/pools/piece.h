#pragma once

#include "scheduler/core/ordering/workload.h"
#include "scheduler/core/pools/piece_seating.h"

namespace berth::core {

// One job of a pool. Until it has a node, it has one pod, its founder, for which it seeks the job.
// Then it seats whichever pods are assigned to it, and ends when none come.
class Piece final : private OrderSizer, public Workload {
 public:
  Piece(SharedOrdering& shared, WorkloadKey key, Pools& pools)
      : Workload(shared, std::move(key), this), pools_(pools) {}

  bool IsOver() const override { return roster.IsEmpty() && roster.Jobs().empty(); }

 private:
  void ObservePods() override;
  void AdvanceJob(Allocation& live) override;
  void SeekJob() override;
  const ReasonPtr& ReasonFor(const ManagedPod& pod) const override;

  void Enlarge(Order& order, std::vector<std::string>& excluded) override;
  bool AskForLess(const JobRequest& asked, const Hindrance& hindrance) override;
  void NoteWaste(Duration first) override;

  // Null unless a pod waits here for which this piece is being made.
  ManagedPod* Founder() const;
  Booking* FoundersBooking() const;
  bool FindFounder(Allocation& queued);
  bool SeekSeatForFounder();
  bool ShrinkInQueue(Allocation& queued);
  bool CouldStartSmaller(const Allocation& queued);
  void SendPodsHome();
  void OrderForFounder();
  void InformLine();

  Pools& pools_;
  PieceSeating piece_seating_{deps_, *this, pools_};
};

}  // namespace berth::core
