#pragma once

#include <optional>

#include "scheduler/core/inside/loans.h"
#include "scheduler/core/ordering/workload.h"

namespace berth::core {

// The sandboxes that run inside one parent job, with no job of their own. None is bound unless
// Slurm's record shows the marks by which the guard will hold the parent's nodes.
class Loan final : public Workload {
 public:
  Loan(SharedOrdering& shared, WorkloadKey key, Loans& loans)
      : Workload(shared, std::move(key)), loans_(loans) {}

  bool IsOver() const override { return roster.IsEmpty() && roster.Jobs().empty(); }

 private:
  void AdvanceJob(Allocation& live) override;
  void SeekJob() override;
  const ReasonPtr& ReasonFor(const ManagedPod& pod) const override;

  bool AwaitMarks(Allocation& live);
  void SeatAll(Allocation& live);
  // Returns why it has no seat, if it has none.
  std::string SeatOne(Allocation& live, ManagedPod& pod, const Loans::Guest& guest);
  void LeaveIfIdle(Allocation& live);
  void SendPodsHome(bool all);

  Loans& loans_;
  std::optional<Time> idle_since_;
  Ticket borrowed_by_ = 0;  // The list that showed the parent when it was last entered.
};

}  // namespace berth::core
