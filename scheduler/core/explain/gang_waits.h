#pragma once

#include <optional>
#include <string>

#include "scheduler/core/base/actions.h"

// The words for why a member of a gang waits.
namespace berth::core::explain {

Reason InvalidMember(const Pod& pod, const std::string& why);
Reason MembersDiffer(const Pod& pod, const Pod& first, const std::string& how);
Reason MembersAreBeingEdited(const std::string& how, JobId job, Time deadline);
Reason GangCannotBeWhole(const std::string& gang, std::size_t existing, std::uint32_t size,
                         const std::string& obstacle);
Reason GangIncomplete(const std::string& gang, std::size_t existing, std::uint32_t size);
Reason SeatIsBeingLeft(JobId job);
Reason JobHasTooFewSeats(JobId job);
Reason CannotJoin(const Pod& pod, JobId job, const std::string& why);
// With no deadline, no other job could do better now.
Reason SeatUnusable(const Pod& pod, JobId job, const std::string& why, std::optional<Time> deadline,
                    bool would_go_apart);

}  // namespace berth::core::explain
