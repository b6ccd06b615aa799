#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "bridge/model/job.h"
#include "bridge/model/pod.h"
#include "bridge/policy/config.h"
#include "scheduler/core/base/owner.h"

// Which pods share a placeholder, and what they ask for together.
namespace berth::core {

// A pod's own uid, unless it is a member of a gang.
WorkloadKey WorkloadOf(const Config& config, const Pod& pod);

// The LeaderWorkerSet, PodGroup, Workload or Job that the pod belongs to, which may make it one of
// a gang.
std::optional<OwnerName> GroupOf(const Pod& pod);
// Empty too for a controller that hands down no settings.
std::optional<OwnerName> NameOf(const std::string& ns,
                                const std::optional<OwnerReference>& controller);
std::string Describe(const OwnerName& owner);

// How many members the gang of `member` has when it is whole.
[[nodiscard]] Result<std::uint32_t> GangSize(const Pod& member, const Result<Owner>& owner);

// Whether its gang's size is only a minimum, as a PodGroup's is.
bool HasElasticGang(const Pod& member);
// What keeps the other members from being made until this one is bound, and the fix. Mostly empty.
std::string ObstacleToCompletion(const Pod& member, const Result<Owner>& controller);

// The position that the pod's controller gave it, if any.
std::optional<std::uint32_t> RankOf(const Pod& pod);

std::uint32_t CountRequiredNodes(const JobRequest& request);

// Widens `shared` so that each of its nodes could take `member` too.
[[nodiscard]] Result<void> Accommodate(JobRequest& shared, const JobRequest& member);

// A digest of all that Accommodate compares, short enough for a mark.
std::string TermsOf(const JobRequest& shared);
// Whether Accommodate would take `member` into a gang with these terms, amounts aside.
bool AgreesToTerms(const std::string& terms, bool gang_has_gpus, const JobRequest& member);

}  // namespace berth::core
