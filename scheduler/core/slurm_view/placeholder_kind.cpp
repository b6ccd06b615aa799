#include "scheduler/core/slurm_view/placeholder_kind.h"

#include <algorithm>
#include <string>

namespace berth::core {

// Berth cannot see the nodes' files, so a glob counts only if it spells the guard's name.
bool NamesGuard(const std::string& epilog) { return epilog.find("berth-epilog") != epilog.npos; }

KindChoice ChooseKind(const SlurmSettings& settings) {
  const bool guarded = std::ranges::any_of(settings.epilogs, NamesGuard);
  if (!guarded) return {PlaceholderKind::kBatch, "no Epilog in slurm.conf names berth-epilog"};
  if (settings.HasUnreportedProlog()) {
    return {
        PlaceholderKind::kBatch,
        "an allocation would not wait for the site's Prolog; use PrologFlags=Alloc without NoHold"};
  }
  return {PlaceholderKind::kAllocation, "slurm.conf names the guard"};
}

std::string_view NameOf(PlaceholderKind kind) {
  return kind == PlaceholderKind::kBatch ? "batch" : "allocation";
}

}  // namespace berth::core
