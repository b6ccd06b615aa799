#pragma once

#include "scheduler/core/allocations/deadlines.h"

// What the passing of time alone calls for on an allocation.
namespace berth::core {

// Warns the pods once of a preemption or a time limit that is near.
void WarnOfComingEnd(Context& context, const Deadlines& deadlines, Allocation& allocation);

// A pod can be force-deleted while Berth is down, and run on unseen. This frees the seats kept for
// such pods once they must have stopped, and drains their nodes where that cannot be foreseen.
void AdvanceUnseenSeats(Context& context, const Deadlines& deadlines, Allocation& allocation);

}  // namespace berth::core
