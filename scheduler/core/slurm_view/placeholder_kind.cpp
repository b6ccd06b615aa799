#include "scheduler/core/slurm_view/placeholder_kind.h"

#include <algorithm>
#include <string>

namespace berth::core {

KindChoice ChooseKind(const SlurmSettings& settings) {
  // Berth cannot see the nodes' files, so a glob counts only if it spells the guard's name.
  const bool guarded = std::any_of(
      settings.epilogs.begin(), settings.epilogs.end(),
      [](const std::string& path) { return path.find("berth-epilog") != std::string::npos; });
  if (!guarded) return {PlaceholderKind::kBatch, "no Epilog in slurm.conf names berth-epilog"};
  if (settings.has_prolog && !settings.prolog_runs_at_allocation) {
    return {PlaceholderKind::kBatch,
            "the site's Prolog would not run for an allocation; add PrologFlags=Alloc"};
  }
  return {PlaceholderKind::kAllocation, "slurm.conf names the guard"};
}

std::string_view NameOf(PlaceholderKind kind) {
  return kind == PlaceholderKind::kBatch ? "batch" : "allocation";
}

}  // namespace berth::core
