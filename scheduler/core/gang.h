#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "bridge/model/job.h"
#include "bridge/model/pod.h"
#include "bridge/policy/config.h"

// Which pods share a placeholder, and what they ask for together.
namespace berth::core {

enum class OwnerKind { kJob, kPodGroup, kLeaderWorkerSet };

struct OwnerName {
  OwnerKind kind = OwnerKind::kJob;
  std::string ns;
  std::string name;
};

struct Owner {
  StringMap annotations;
  std::uint32_t size = 0;  // Pods that a Job runs at once from now on; a PodGroup's minMember.
  bool leader_starts_first = false;  // A LeaderWorkerSet's LeaderReady start-up policy.
};

// A pod's own uid, unless it is a member of a gang.
WorkloadKey WorkloadOf(const Config& config, const Pod& pod);
bool IsGang(const WorkloadKey& key);

// The object that says more about the pod's workload, if there is one.
std::optional<OwnerName> OwnerOf(const Pod& pod);
std::string Describe(const OwnerName& owner);

// How many members the gang of `member` has when it is whole.
[[nodiscard]] Result<std::uint32_t> GangSize(const Pod& member, const Result<Owner>& owner);

// The position that the pod's controller gave it, if any.
std::optional<std::uint32_t> RankOf(const Pod& pod);

// Widens `shared` so that each of its nodes could take `member` too.
[[nodiscard]] Result<void> Accommodate(JobRequest& shared, const JobRequest& member);

}  // namespace berth::core
