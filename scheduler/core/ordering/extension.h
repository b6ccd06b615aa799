#pragma once

#include <optional>

#include "scheduler/core/ordering/planner.h"

namespace berth::core {

// A job that took its time limit from its parent follows an extension of that, as far as its
// partition, its nodes' reservations and its user's limits allow.
class Extension {
 public:
  Extension(const Dependencies& deps, const Roster& roster, Planner& planner)
      : deps_(deps), roster_(roster), planner_(planner) {}

  void Advance(Allocation& live);
  void Handle(const JobExtended& event);

 private:
  std::uint32_t MinutesWanted(const Job& job, const Job& parent) const;

  const Dependencies& deps_;
  const Roster& roster_;
  Planner& planner_;
  Call call_;
  std::uint32_t asked_ = 0;
  std::uint32_t granted_ = 0;
  std::optional<std::uint32_t> refused_;  // The least that Slurm has found too long.
  std::optional<Time> settled_for_;       // An end of the parent's that there is no more to do for.
  AllocationId allocation_;
};

}  // namespace berth::core
