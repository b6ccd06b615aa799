#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "bridge/model/pod.h"

namespace berth {

struct IdRange {
  std::uint32_t first = 0;
  std::uint32_t last = 0;
  bool operator==(const IdRange&) const = default;
};

// An absent list allows everything; an empty one, nothing.
struct Allowed {
  std::optional<std::vector<IdRange>> user_ids;
  std::optional<std::vector<IdRange>> group_ids;
  std::optional<std::vector<std::string>> accounts;
  std::optional<std::vector<std::string>> partitions;
  std::optional<std::vector<std::string>> qos;
  std::optional<std::vector<std::string>> reservations;
  bool operator==(const Allowed&) const = default;
};

struct EgressMode {
  std::string type;  // internet, none, all or allowlist.
  std::vector<std::string> cidrs;
  bool operator==(const EgressMode&) const = default;
};

struct PoolLimits {
  std::uint32_t max_cpus = 16;  // Of one placeholder.
  Duration idle_timeout{30'000};
  bool operator==(const PoolLimits&) const = default;
};

// What becomes of a pod whose grace period is too long for KillWait. See
// docs/reference/stopping.md.
enum class OverKillWait { kRefuse, kShorten, kHold };

// `gracePeriod`. What is absent comes from the level above.
struct GraceSettings {
  std::optional<OverKillWait> over_kill_wait;
  std::optional<Seconds> max;
  bool operator==(const GraceSettings&) const = default;
};

// One entry of `profileConfig`.
struct Profile {
  std::string name;
  std::vector<std::string> tags;
  StringMap labels;  // `pod.metadata.labels`
  StringMap pinned;  // `pod.metadata.annotations`
  std::string scheduler_name;
  std::optional<Seconds> grace_period;
  GraceSettings grace;  // `gracePeriod`
  std::string runtime_class;
  std::string priority_class;
  StringMap node_selector;
  std::string affinity;  // As JSON; empty for none.
  std::vector<Toleration> tolerations;
  Resources default_requests;
  StringMap default_annotations;
  bool reject_conflicts = false;  // `onConflict`: override or reject.
  Allowed allow;
  std::vector<std::string> deny_annotations;
  bool pools = false;  // `pool` is there: its pods join a pool unless they say otherwise.
  PoolLimits pool;
  bool runs_as_slurm_user = false;     // `runAsSlurmUser`
  bool trusts_image_groups = false;    // `trustImageGroups`
  bool gives_slurm_variables = false;  // `slurmVariables`

  // Where `kubectl berth run` puts a sandbox, and what the sandbox may reach.
  std::string namespace_strategy;  // per-user, static, or empty for the caller's namespace.
  std::string namespace_name;      // For static.
  std::string namespace_prefix;    // For per-user.
  bool create_namespace = false;
  std::string default_egress;
  std::map<std::string, EgressMode, std::less<>> egress_modes;

  bool operator==(const Profile&) const = default;
};

// The labels that a profile gives its pods: its own name, its tags and `pod.metadata.labels`.
StringMap LabelsOf(const Profile& profile);

// Whether the ids, if they are limited at all, include this one.
bool Allows(const std::optional<std::vector<IdRange>>& ids, std::uint32_t id);
// 2001, or 2000-2999.
std::optional<IdRange> ParseIdRange(std::string_view range);
std::string FormatIdRange(IdRange range);

}  // namespace berth
