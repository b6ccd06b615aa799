#include "scheduler/core/slurm_view/placeholder_kind.h"

#include <algorithm>
#include <string>

namespace berth::core {

// Berth cannot see the nodes' files, so a glob counts only if it spells the guard's name.
bool NamesGuard(const std::string& epilog) { return epilog.find("berth-epilog") != epilog.npos; }

bool LacksGuard(const Config& config, const SlurmSettings& settings) {
  return config.placeholder.kind != PlaceholderKind::kBatch &&
         std::ranges::none_of(settings.epilogs, NamesGuard);
}

KindChoice ChooseKind(const SlurmSettings& settings) {
  if (settings.HasUnreportedProlog()) {
    return {
        PlaceholderKind::kBatch,
        "an allocation would not wait for the site's Prolog; use PrologFlags=Alloc without NoHold"};
  }
  return {PlaceholderKind::kAllocation, "it starts soonest"};
}

std::string_view NameOf(PlaceholderKind kind) {
  return kind == PlaceholderKind::kBatch ? "batch" : "allocation";
}

}  // namespace berth::core
