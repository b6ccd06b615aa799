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
                              const Surroundings& surroundings, const JobRequest& request) {
  if (request.gpus > 0) return "it has GPUs";
  if (surroundings.uses_dra || !pod.resource_claims.empty()) return "it has resource claims";
  if (surroundings.in_gang || IsSetTo(settings, Setting::kGang, "true") || request.segment > 0) {
    return "it is in a gang";
  }
  if (request.sharing != Sharing::kAnyone) return "it sets exclusive";
  if (!request.other_gres.empty()) return "it asks for GRES";
  if (!request.licenses.empty()) return "it asks for licences";
  if (request.max_nodes > 1) return "it asks for several nodes";
  if (request.cpus <= profile.pool.max_cpus) return "";
  return fmt::format("it needs {} CPUs, and the pool's maxCpus is {}", request.cpus,
                     profile.pool.max_cpus);
}

}  // namespace

std::optional<Pooling> PlanPooling(const Profile& profile, const Pod& pod, const Settings& settings,
                                   const Surroundings& surroundings, const JobRequest& request,
                                   Portion portion, Findings& findings) {
  const bool asks =
      settings.contains(Setting::kPool) ? IsSetTo(settings, Setting::kPool, "true") : profile.pools;
  if (!asks) return std::nullopt;
  const std::string obstacle = ObstacleToPooling(profile, pod, settings, surroundings, request);
  if (!obstacle.empty()) {
    findings.warnings.push_back(
        fmt::format("the pod cannot join a pool, since {}: it gets a Slurm job of its own, as it "
                    "would with {}: \"false\"",
                    obstacle, names::kPool));
    return std::nullopt;
  }
  Pooling pooling{.portion = portion,
                  .max_cpus = profile.pool.max_cpus,
                  .longest_minutes = LongestAllowed(request.partition, surroundings)};
  if (!request.time_limit_minutes) {
    pooling.minutes = LimitForDeadline(pod, request.partition, surroundings);
  } else if (request.time_limit_minutes != kUnlimitedMinutes) {
    pooling.minutes = request.time_limit_minutes;
  }
  return pooling;
}

}  // namespace berth
