#pragma once

#include <list>
#include <string>
#include <vector>

#include "scheduler/placement/filter.h"

namespace berth::placement {

// A sentence, with a space before it, on the member of a gang that rules out the most nodes which
// another member could use. Empty if they agree on every node.
std::string NameMemberInTheWay(const std::list<Filter>& filters,
                               const std::vector<const Slot*>& slots);

}  // namespace berth::placement
