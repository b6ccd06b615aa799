#pragma once

#include <string>
#include <vector>

#include "scheduler/core/allocations/allocation.h"

// What Berth tells a placeholder's nodes: by the job's variables, and in answer to their requests.
namespace berth::core {

Seconds PatienceOfGuard(const SlurmSettings& settings);
// `holder` is the kind of placeholder whose way of holding the nodes applies.
std::vector<std::string> HoldVariablesOf(const Context& context, const SlurmSettings& settings,
                                         const WorkloadKey& key, const std::string& nonce,
                                         PlaceholderKind holder);

// `allocations` are those of the workload that the request names.
AnswerHold AnswerScript(const Context& context, const HoldAsked& asked,
                        const std::vector<Allocation*>& allocations);
AnswerHold AnswerGuard(const Context& context, const HoldAsked& asked,
                       const std::vector<Allocation*>& allocations);

}  // namespace berth::core
