#include <fmt/core.h>

#include <algorithm>

#include "bridge/model/annotations.h"
#include "scheduler/calls/perform.h"

namespace berth::calls {
namespace {

using Kind = ApiError::Kind;

// Kubernetes 1.37 serves v1beta1, 1.36 v1alpha2, and 1.35 v1alpha1.
constexpr std::string_view kSchedulingVersions[] = {"v1", "v1beta1", "v1alpha2", "v1alpha1"};

template <typename T>
bool FailedAs(const ApiResult<T>& result, Kind kind) {
  return !result && result.error().kind == kind;
}

}  // namespace

core::BindAnswered Perform(Kubernetes& api, const core::BindPod& action) {
  StringMap annotations{{std::string(names::kJobId), std::to_string(action.mark.job.value)},
                        {std::string(names::kPlaceholder), FormatPodMark(action.mark)}};
  if (!action.gpu_indexes.empty()) annotations.emplace(names::kGpuIndexes, action.gpu_indexes);
  if (const auto& place = action.place) {
    annotations.emplace(names::kRank, std::to_string(place->rank));
    annotations.emplace(names::kSize, std::to_string(place->size));
    annotations.emplace(names::kNodes, place->nodes);
  }
  annotations.insert(action.of_job.begin(), action.of_job.end());
  // With the webhook off, a pod may have come with values of its own.
  for (const std::string_view key : names::kWrittenByBinding) {
    if (action.pod->annotations.contains(key)) annotations.emplace(key, "");
  }
  return {action, api.Bind(*action.pod, action.node, annotations)};
}

core::PodExplained Perform(Kubernetes& api, const core::ExplainPod& action) {
  const Pod& pod = *action.pod;
  ApiResult<PodPtr> now = api.SetUnscheduled(action);
  core::PodExplained answer{action};
  if (!now) {
    answer.result = tl::unexpected(now.error());
    if (FailedAs(now, Kind::kNoAnswer) || FailedAs(now, Kind::kNotFound)) return answer;
    now = api.ReadPod(pod.ns, pod.name);
    // A write to another pod of that name is refused as invalid, which is nobody's objection.
    if (now && (*now)->uid != pod.uid) answer.result.error().kind = Kind::kNotFound;
  }
  if (now && (*now)->uid == pod.uid) answer.now = *now;
  return answer;
}

core::PodLimited Perform(Kubernetes& api, const core::LimitPod& action) {
  return {action, api.Resize(*action.pod, action.limits)};
}

// Not the Eviction API: a disruption budget can refuse that, and cannot stop Slurm.
core::PodEvicted Perform(Kubernetes& api, const core::EvictPod& action) {
  const ApiResult<void> marked = api.SetDisruptionTarget(*action.pod, action.reason);
  // A Job's failure policy reads the condition, so it is worth another try; a refusal is not.
  if (FailedAs(marked, Kind::kNoAnswer)) return {action, marked, marked};
  const ApiResult<void> deleted = api.Delete(*action.pod, action.grace_period);
  // Either says that the pod of that uid is gone.
  if (FailedAs(deleted, Kind::kNotFound) || FailedAs(deleted, Kind::kConflict)) return {action};
  return {action, marked, deleted};
}

core::PodReplaced Perform(Kubernetes& api, const core::ReplacePod& action) {
  return {action, api.Evict(*action.pod)};
}

core::VolumesPrepared Perform(Kubernetes& api, const core::PrepareVolumes& action) {
  core::VolumesPrepared answer{action.pod};
  for (const VolumeStep& step : action.steps) {
    if (auto taken = api.Take(step); !taken) answer.result = std::move(taken);
  }
  return answer;
}

core::OwnerRead Perform(Kubernetes& api, const core::ReadOwner& action) {
  if (action.owner.api_version != kSchedulingApi) {
    return {action.owner, api.ReadOwner(action.owner)};
  }
  core::OwnerRead answer{action.owner};
  OwnerName name = action.owner;
  for (const std::string_view version : kSchedulingVersions) {
    name.api_version = fmt::format("{}/{}", kSchedulingApi, version);
    answer.owner = api.ReadOwner(name);
    if (!FailedAs(answer.owner, Kind::kNotFound)) break;
  }
  return answer;
}

core::OrphansChecked Perform(Kubernetes& api, const core::CheckOrphans& action) {
  const ApiResult<std::vector<PodPtr>> pods =
      action.pod.empty() ? api.ListPods(action.ns)
                         : api.ReadPod(action.ns, action.pod).map([](const PodPtr& pod) {
                             return std::vector{pod};
                           });
  // What Berth may not look at, it must take to be there.
  const bool is_hidden = FailedAs(pods, Kind::kRefused);
  if (!pods && !is_hidden && !FailedAs(pods, Kind::kNotFound))
    return {action, tl::unexpected(pods.error())};
  std::set<core::AllocationId> in_use;
  for (const auto& orphan : action.orphans) {
    const auto runs_on_it = [&](const PodPtr& pod) { return RunsOn(*pod, orphan.id, orphan.key); };
    if (is_hidden || (pods && std::ranges::any_of(*pods, runs_on_it)))
      in_use.insert(orphan.allocation);
  }
  return {action, std::move(in_use)};
}

}  // namespace berth::calls
