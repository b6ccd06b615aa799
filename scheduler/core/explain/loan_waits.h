#pragma once

#include <string>

#include "bridge/model/portion.h"
#include "bridge/protocol/reason.h"

// Why a sandbox waits to run inside its parent.
namespace berth::core::explain {

std::string DescribeFullParent(const Job& parent, Portion needs);
Reason NoSeatInParent(const Job& parent, const std::string& why);
// `refusal` is empty if Slurm took the write, and something undid it.
Reason ParentUnmarked(JobId parent, const std::string& refusal);

}  // namespace berth::core::explain
