#include "scheduler/placement/member_in_the_way.h"

#include <fmt/format.h>

#include <algorithm>

namespace berth::placement {

std::string NameMemberInTheWay(const std::list<Filter>& filters,
                               const std::vector<const Slot*>& slots) {
  struct Member {
    const Filter* filter;
    Objections here;
    Objections beyond_others;  // One for each node that suits another.
  };
  std::vector<Member> members;
  for (const Filter& filter : filters) {
    // The pod that stands for a node's members together has no name.
    if (!filter.pod().name.empty()) members.push_back({&filter});
  }
  for (const Slot* slot : slots) {
    for (Member& member : members) {
      member.here.clear();
      member.filter->Judge(*slot, member.here);
    }
    if (std::ranges::none_of(members, [](const Member& it) { return it.here.empty(); })) continue;
    for (Member& member : members) {
      if (!member.here.empty()) member.beyond_others.push_back(member.here.front());
    }
  }
  const auto worst = std::ranges::max_element(
      members, {}, [](const Member& it) { return it.beyond_others.size(); });
  if (worst == members.end() || worst->beyond_others.empty()) return "";
  return fmt::format(" Member {} rules out {} that others could use: {}.",
                     worst->filter->pod().name, worst->beyond_others.size(),
                     worst->beyond_others.front().Text());
}

}  // namespace berth::placement
