#pragma once

#include <string>

#include "scheduler/core/base/actions.h"

// The words for why a pooled pod waits.
namespace berth::core::explain {

Reason PoolIsGrowing();
// With no job id, which would cost a write to every pod at each change.
Reason BehindFounder(const Reason& founders, bool waits_for_nodes);
Reason SeatIsBeingPrepared(const Job& piece, const std::string& why);

}  // namespace berth::core::explain
