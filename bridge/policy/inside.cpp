#include "bridge/policy/inside.h"

#include <fmt/core.h>

#include "bridge/policy/pooling.h"
#include "bridge/policy/text.h"

namespace berth {
namespace {

// What a job of its own would have, and the parent's allocation cannot stand for.
std::string FindObstacle(const Pod& pod, const Settings& settings, const Surroundings& surroundings,
                         const JobRequest& request) {
  std::string obstacle =
      ObstacleToSharing(pod, settings, surroundings, request, /*for_gpus=*/false);
  if (!obstacle.empty()) return obstacle;
  if (!request.constraints.empty()) return "it has constraints";
  const Job* parent = surroundings.parent;
  if (parent == nullptr) return "";
  const auto differs = [](const std::string& own, const std::string& parents) {
    return !own.empty() && text::Lower(own) != text::Lower(parents);
  };
  if (request.user_id != parent->user_id) return "its user is not the parent's";
  if (differs(request.account, parent->account)) return "its account is not the parent's";
  if (differs(request.partition, parent->partition)) return "its partition is not the parent's";
  if (differs(request.qos, parent->qos)) return "its QOS is not the parent's";
  if (differs(request.reservation, parent->reservation))
    return "its reservation is not the parent's";
  return "";
}

}  // namespace

Inside PlanInside(const Pod& pod, const Settings& settings, const Surroundings& surroundings,
                  const JobRequest& request, Findings& findings) {
  const auto given = settings.find(Setting::kParentPlacement);
  const bool is_asked_for = given != settings.end() && given->second == "inside";
  if (!settings.contains(Setting::kParentJob) || (given != settings.end() && !is_asked_for))
    return Inside::kNever;
  const std::string obstacle = FindObstacle(pod, settings, surroundings, request);
  if (obstacle.empty()) return is_asked_for ? Inside::kOnly : Inside::kIfPossible;
  if (is_asked_for) findings.problems.push_back(RefusalOfInside(obstacle));
  return Inside::kNever;
}

std::string RefusalOfInside(std::string_view obstacle) {
  return fmt::format(
      "annotation {} is inside, but the pod cannot run in its parent's allocation, since {}: "
      "use beside or anywhere",
      names::kParentPlacement, obstacle);
}

}  // namespace berth
