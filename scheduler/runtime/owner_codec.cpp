#include "scheduler/runtime/owner_codec.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "bridge/kube/codec.h"
#include "bridge/model/number.h"
#include "bridge/policy/text.h"

namespace berth::runtime {
namespace {

// "1,3-5" has four.
std::int64_t CountIndexes(const std::string& list) {
  std::int64_t count = 0;
  for (const std::string& range : text::Split(list)) {
    const auto first = ParseNumber<std::uint32_t>(range.substr(0, range.find('-')));
    const auto last = ParseNumber<std::uint32_t>(range.substr(range.find('-') + 1));
    if (first && last && *first <= *last) count += std::int64_t{*last} - *first + 1;
  }
  return count;
}

}  // namespace

core::Owner DecodeOwner(const nlohmann::json& object) {
  using kube::Field;
  const nlohmann::json& spec = Field(object, "spec");
  std::int64_t size = kube::NumberOf(Field(spec, "parallelism"), 0);
  if (Field(spec, "completions").is_number()) {
    // An index that has failed for good gets no new pod.
    const std::int64_t done = kube::NumberOf(Field(object, "status", "succeeded")) +
                              CountIndexes(kube::TextOf(Field(object, "status", "failedIndexes")));
    size = std::min(size, kube::NumberOf(Field(spec, "completions")) - done);
  }
  size = kube::NumberOf(Field(spec, "minMember"), size);
  return {.annotations = kube::AnnotationsOf(Field(object, "metadata")),
          .size = static_cast<std::uint32_t>(std::clamp<std::int64_t>(size, 0, INT32_MAX)),
          .leader_starts_first = kube::TextOf(Field(spec, "startupPolicy")) == "LeaderReady",
          .active_deadline = kube::ActiveDeadlineOf(spec),
          .controller = kube::ControllerOf(Field(object, "metadata"))};
}

}  // namespace berth::runtime
