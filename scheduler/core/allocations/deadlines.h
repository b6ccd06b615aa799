#pragma once

#include <optional>

#include "scheduler/core/allocations/allocation.h"

namespace berth::core {

inline Time Halfway(Time start, Time end) { return start + (end - start) / 2; }

// How long a job's pods have to stop, and for how long other jobs are kept off their nodes
// meanwhile.
class Deadlines {
 public:
  Deadlines(const Context& context, const SlurmView& slurm, const Nodes& nodes)
      : context_(context), slurm_(slurm), nodes_(nodes) {}

  bool OutlastsKillWait(Seconds grace_period) const;
  // When a pod whose grace period is too long for KillWait must be told to stop.
  std::optional<Time> EarlyStopOf(const Allocation& allocation, const Pod& pod) const;
  // The grace period that there is still time for, if that is less than the pod's.
  std::optional<Seconds> ShortenedGraceOf(const Allocation& allocation, const Seat& seat) const;
  // Until when other jobs are kept off the seat with no drain; empty if for as long as need be.
  std::optional<Time> HeldUntil(const Allocation& allocation, const Seat& seat) const;
  // By when the seat of an unseen pod is free; empty while that cannot be told.
  std::optional<Time> UnseenStoppedBy(const Allocation& allocation, const Seat& seat) const;

 private:
  Seconds KillWait() const;
  // The grace period that there is time for once the job has ended.
  Seconds AllowanceFor(const Job& job, const Pod& pod) const;
  Seconds LongestHoldFor(const Job& job, const Seat& seat) const;
  std::optional<Time> HeldBySlurmUntil(const Allocation& allocation, const Seat& seat) const;

  const Context& context_;
  const SlurmView& slurm_;
  const Nodes& nodes_;
};

}  // namespace berth::core
