#pragma once

#include <functional>
#include <map>

#include "scheduler/core/allocations/allocations.h"

namespace berth::core {

// Ends orphans: after two passes, and a live read that finds no pod on them.
class Sweep {
 public:
  // Whether the workload of that key is busy with something after which it may adopt an orphan.
  using MayClaim = std::function<bool(const WorkloadKey&)>;

  Sweep(Context& context, Allocations& allocations, MayClaim may_claim)
      : context_(context), allocations_(allocations), may_claim_(std::move(may_claim)) {}

  // After each list of jobs.
  void Advance();
  void Handle(const OrphansChecked& event);

  bool WillEnd(const Allocation& orphan) const;

 private:
  struct Progress {
    int passes = 0;
    bool checking = false;
    bool spared = false;  // It has been checked and left; only regular passes look at it again.
  };

  bool IsDue(const Allocation& orphan) const;
  void Conclude(Allocation& orphan, bool in_use);

  Context& context_;
  Allocations& allocations_;
  const MayClaim may_claim_;
  std::map<AllocationId, Progress> progress_;
  Time next_pass_;
  Time next_regular_pass_;
};

}  // namespace berth::core
