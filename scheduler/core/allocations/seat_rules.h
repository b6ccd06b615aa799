#pragma once

#include <vector>

#include "scheduler/core/allocations/seats.h"

namespace berth::core {

// How a workload's pods use its job. A job can be known before any workload is, so these follow
// from its key.
struct SeatRules {
  bool has_one_pod = false;  // Its key names that pod.
  // Pods come and go. So the job outlives them, has no outcome of theirs, and after a restart may
  // have any number that Berth has not seen.
  bool takes_any_pod = false;
  bool is_loan = false;  // The job is a user's own: see bridge/protocol/loan.h.
  // A pod that Berth took for stopped can turn out to be running, after another has got its seat.
  // This says which pods must then go, so that the rest can stay.
  std::vector<PodUid> (*surplus)(std::vector<const Seat*> in_use, Portion grant) = nullptr;
};

using SeatRulesOf = SeatRules (*)(const WorkloadKey&);

}  // namespace berth::core
