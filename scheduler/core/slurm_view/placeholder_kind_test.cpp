#include "scheduler/core/slurm_view/placeholder_kind.h"

#include <gtest/gtest.h>

namespace berth::core {
namespace {

TEST(PlaceholderKinds, AllocationNeedsAPrologThatWouldRun) {
  const std::vector<std::string> guard{"/etc/slurm/epilog", "/usr/libexec/berth/berth-epilog"};
  const std::pair<SlurmSettings, PlaceholderKind> cases[] = {
      {{.epilogs = guard}, PlaceholderKind::kAllocation},
      {{.epilogs = guard, .has_prolog = true}, PlaceholderKind::kBatch},
      {{.epilogs = guard, .has_prolog = true, .prolog_runs_at_allocation = true},
       PlaceholderKind::kAllocation},
  };
  for (const auto& [settings, kind] : cases) {
    EXPECT_EQ(ChooseKind(settings).kind, kind) << ChooseKind(settings).why;
  }
}

TEST(PlaceholderKinds, OnlyASiteThatChoosesBatchCanDoWithoutTheGuard) {
  const SlurmSettings unguarded{.epilogs = {"/etc/slurm/epilog.d/*"}};
  EXPECT_TRUE(LacksGuard({}, unguarded));
  EXPECT_TRUE(LacksGuard({.placeholder = {PlaceholderKind::kAllocation}}, unguarded));
  EXPECT_FALSE(LacksGuard({.placeholder = {PlaceholderKind::kBatch}}, unguarded));
  EXPECT_FALSE(LacksGuard({}, {.epilogs = {"/etc/slurm/berth-epilog.d/*"}}));
}

}  // namespace

}  // namespace berth::core
