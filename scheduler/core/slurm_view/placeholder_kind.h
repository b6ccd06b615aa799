#pragma once

#include <string_view>

#include "bridge/model/job.h"
#include "bridge/model/slurm_cluster.h"
#include "bridge/policy/config.h"

namespace berth::core {

struct KindChoice {
  PlaceholderKind kind;
  std::string_view why;
};

bool NamesGuard(const std::string& epilog);
// Whether pods must keep off the nodes that have a slurmd. A batch script holds a node only while
// Berth is up, so a site has to choose that.
bool LacksGuard(const Config& config, const SlurmSettings& settings);

// What `placeholder.kind: auto` picks.
KindChoice ChooseKind(const SlurmSettings& settings);

std::string_view NameOf(PlaceholderKind kind);

}  // namespace berth::core
