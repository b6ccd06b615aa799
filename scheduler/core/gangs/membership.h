#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "bridge/model/job.h"
#include "bridge/policy/config.h"
#include "scheduler/core/base/owner.h"

// Which pods make a gang, as their labels and owners say.
namespace berth::core {

// The key of the pod's gang, if it is in one.
std::optional<WorkloadKey> GangOf(const Config& config, const Pod& pod);

// How many members the gang of `member` has when it is whole. `owner` is that of GroupOf.
[[nodiscard]] Result<std::uint32_t> GangSize(const Pod& member, const Result<Owner>& owner);

// Whether its gang's size is only a minimum, as a PodGroup's is.
bool HasElasticGang(const Pod& member);
// Whether every member must be in the gang's one job, as those of a LeaderWorkerSet's group must.
bool HasFixedGang(const Pod& member);
// What keeps the other members from being made until this one is bound, and the fix. Mostly empty.
std::string ObstacleToCompletion(const Pod& member, const Result<Owner>& controller);

// The position that the pod's controller gave it, if any.
std::optional<std::uint32_t> RankOf(const Pod& pod);

}  // namespace berth::core
