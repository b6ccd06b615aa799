#include "scheduler/placement/pairing.h"

#include <algorithm>
#include <functional>
#include <map>
#include <set>

namespace berth::placement {

std::vector<std::vector<PodPtr>> GroupByPlace(const std::vector<PodPtr>& pods,
                                              const std::vector<std::size_t>& places) {
  std::vector<std::vector<PodPtr>> groups(places.empty() ? pods.size()
                                                         : std::ranges::max(places) + 1);
  for (std::size_t pod = 0; pod < pods.size(); ++pod) {
    if (places.empty() || pod < places.size()) {
      groups[places.empty() ? pod : places[pod]].push_back(pods[pod]);
    } else {
      for (std::vector<PodPtr>& group : groups) group.push_back(pods[pod]);
    }
  }
  return groups;
}

std::optional<std::vector<std::size_t>> Pair(const std::vector<std::vector<std::size_t>>& options) {
  std::vector<std::size_t> chosen(options.size());
  std::map<std::size_t, std::size_t> holder;
  std::set<std::size_t> tried;
  // Takes a free option, or else one whose holder can move.
  const std::function<bool(std::size_t)> place = [&](std::size_t member) {
    const auto& own = options[member];
    auto option = std::ranges::find_if(own, [&](std::size_t it) { return !holder.contains(it); });
    if (option == own.end()) {
      option = std::ranges::find_if(
          own, [&](std::size_t it) { return tried.insert(it).second && place(holder.at(it)); });
    }
    if (option == own.end()) return false;
    holder[*option] = member;
    chosen[member] = *option;
    return true;
  };
  for (std::size_t member = 0; member < options.size(); ++member) {
    tried.clear();
    if (!place(member)) return std::nullopt;
  }
  return chosen;
}

}  // namespace berth::placement
