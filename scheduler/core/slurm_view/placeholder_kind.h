#pragma once

#include <string_view>

#include "bridge/model/job.h"
#include "bridge/model/slurm_cluster.h"

namespace berth::core {

struct KindChoice {
  PlaceholderKind kind;
  std::string_view why;
};

bool NamesGuard(const std::string& epilog);
// What `placeholder.kind: auto` picks.
KindChoice ChooseKind(const SlurmSettings& settings);

std::string_view NameOf(PlaceholderKind kind);

}  // namespace berth::core
