#include "bridge/policy/pooling.h"

#include <fmt/core.h>

#include "bridge/policy/time_limit.h"

namespace berth {
namespace {

bool IsSetTo(const Settings& settings, Setting setting, std::string_view value) {
  return settings.contains(setting) && settings.at(setting) == value;
}

// Empty if nothing keeps the pod out of a pool.
std::string ObstacleToPooling(const Profile& profile, const Pod& pod, const Settings& settings,
                              const Surroundings& surroundings, const JobRequest& request,
                              bool for_gpus) {
  std::string obstacle = ObstacleToSharing(pod, settings, surroundings, request, for_gpus);
  if (!obstacle.empty()) return obstacle;
  if (request.cpus <= profile.pool.max_cpus || for_gpus) return "";
  return fmt::format("it needs {} CPUs, and the pool's maxCpus is {}", request.cpus,
                     profile.pool.max_cpus);
}

std::string DescribeGpuHold(std::uint32_t gpus, bool is_shared) {
  return fmt::format(
      "a device plugin chooses the pod's GPUs, so its Slurm job holds all of its node's{}. With a "
      "DRA driver it would hold only {}",
      is_shared ? ", and is shared by the pods of this namespace that have the same Slurm settings"
                : "",
      gpus);
}

}  // namespace

std::string ObstacleToSharing(const Pod& pod, const Settings& settings,
                              const Surroundings& surroundings, const JobRequest& request,
                              bool for_gpus) {
  if (request.gpus > 0 && !for_gpus) return "it has GPUs";
  if ((surroundings.uses_dra && !for_gpus) || !pod.resource_claims.empty())
    return "it has resource claims";
  if (surroundings.in_gang || IsSetTo(settings, Setting::kGang, "true") || request.segment > 0) {
    return "it is in a gang";
  }
  if (request.sharing != Sharing::kAnyone && !for_gpus) return "it sets exclusive";
  if (!request.other_gres.empty()) return "it asks for GRES";
  if (!request.licenses.empty()) return "it asks for licences";
  if (!request.dependency.empty() || !request.begin.empty()) return "it sets dependency or begin";
  if (request.max_nodes > 1) return "it asks for several nodes";
  return "";
}

bool AsksForPool(const Profile& profile, const Settings& settings) {
  return settings.contains(Setting::kPool) ? IsSetTo(settings, Setting::kPool, "true")
                                           : profile.pools;
}

std::optional<Pooling> PlanPooling(const Profile& profile, const Pod& pod, const Settings& settings,
                                   const Surroundings& surroundings, const JobRequest& request,
                                   Portion portion, Findings& findings) {
  // Only the scheduler knows where the GPUs come from.
  if (request.all_gpus && !surroundings.most_plugin_gpus) return std::nullopt;
  const bool for_gpus = request.all_gpus && surroundings.most_plugin_gpus(request) > request.gpus;
  const bool asks = AsksForPool(profile, settings);
  if (!asks && !for_gpus) return std::nullopt;
  const std::string obstacle =
      ObstacleToPooling(profile, pod, settings, surroundings, request, for_gpus);
  const bool joins = obstacle.empty() && !IsSetTo(settings, Setting::kPool, "false");
  if (for_gpus) findings.warnings.push_back(DescribeGpuHold(request.gpus, joins));
  if (asks && !joins) {
    findings.warnings.push_back(
        fmt::format("the pod cannot join a pool, since {}: it gets a Slurm job of its own, as it "
                    "would with {}: \"false\"",
                    obstacle, names::kPool));
  }
  if (!joins) return std::nullopt;
  Pooling pooling{.portion = portion,
                  .max_cpus = for_gpus ? std::uint32_t{kMostCpus} : profile.pool.max_cpus,
                  .gpus = request.gpus,
                  .longest_minutes = LongestAllowed(request.partition, surroundings)};
  if (!request.time_limit_minutes) {
    pooling.minutes = LimitForDeadline(pod, request.partition, surroundings);
  } else if (request.time_limit_minutes != kUnlimitedMinutes) {
    pooling.minutes = request.time_limit_minutes;
  }
  return pooling;
}

}  // namespace berth
