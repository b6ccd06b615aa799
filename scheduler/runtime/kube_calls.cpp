#include "scheduler/runtime/kube_calls.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <thread>

#include "bridge/kube/codec.h"
#include "bridge/model/annotations.h"
#include "scheduler/core/placeholder_kind.h"

namespace berth::runtime {
namespace {

using kube::DumpJson;
using kube::Escape;
using kube::Field;
using nlohmann::json;

constexpr int kForbidden = 403;
constexpr int kNotFound = 404;
constexpr int kConflict = 409;
constexpr int kInvalid = 422;
constexpr int kTooManyRequests = 429;

std::string PathIn(std::string_view ns, std::string_view resource, std::string_view name,
                   std::string_view api = "/api/v1") {
  return fmt::format("{}/namespaces/{}/{}{}{}", api, Escape(ns), resource, name.empty() ? "" : "/",
                     Escape(name));
}

std::string PathOf(const Pod& pod) { return PathIn(pod.ns, "pods", pod.name); }

std::string PathOf(const core::OwnerName& owner) {
  switch (owner.kind) {
    case core::OwnerKind::kJob:
      return PathIn(owner.ns, "jobs", owner.name, "/apis/batch/v1");
    case core::OwnerKind::kPodGroup:
      return PathIn(owner.ns, "podgroups", owner.name, "/apis/scheduling.x-k8s.io/v1alpha1");
    default:
      return PathIn(owner.ns, "leaderworkersets", owner.name, "/apis/leaderworkerset.x-k8s.io/v1");
  }
}

std::string Now() {
  return FormatTime(std::chrono::time_point_cast<Duration>(std::chrono::system_clock::now()));
}

Result<json> BodyOf(const kube::Response& response) {
  if (!response.Ok()) return Fail(response.Problem());
  return kube::ParseJson(response.body);
}

json Preconditions(const Pod& pod) {
  return {{"uid", pod.uid.value}, {"resourceVersion", std::to_string(pod.resource_version)}};
}

kube::Request StatusPatch(const std::string& path, json metadata, json condition) {
  const json patch = {{"metadata", std::move(metadata)},
                      {"status", {{"conditions", json::array({std::move(condition)})}}}};
  return {"PATCH", path + "/status", DumpJson(patch), kube::kStrategicPatch};
}

core::Owner DecodeOwner(const json& object) {
  const json& spec = Field(object, "spec");
  std::int64_t size = kube::NumberOf(Field(spec, "parallelism"), 0);
  if (Field(spec, "completions").is_number()) {
    size = std::min(size, kube::NumberOf(Field(spec, "completions")) -
                              kube::NumberOf(Field(object, "status", "succeeded")));
  }
  size = kube::NumberOf(Field(spec, "minMember"), size);
  return {.annotations = kube::StringMapOf(Field(object, "metadata", "annotations")),
          .size = static_cast<std::uint32_t>(std::clamp<std::int64_t>(size, 0, INT32_MAX)),
          .leader_starts_first = kube::TextOf(Field(spec, "startupPolicy")) == "LeaderReady"};
}

void WarnUnlessOk(const kube::Response& response, std::string_view what, std::string object) {
  if (response.Ok()) return;
  Log(LogLevel::kWarning, what, {{"object", std::move(object)}, {"error", response.Problem()}});
}

}  // namespace

kube::Response KubeCalls::Send(const kube::Request& request) {
  if (!context_.leading()) return {.body = "no longer the leader"};
  const auto start = std::chrono::steady_clock::now();
  kube::Response response = context_.client.Send(request);
  context_.metrics.CountApiRequest(request.method, response.status,
                                   std::chrono::steady_clock::now() - start);
  // Keeping the thread idle slows all of its pool's work, which is what the server asks for.
  if (response.status == kTooManyRequests) {
    std::this_thread::sleep_for(
        std::clamp<Duration>(response.retry_after, Duration(200), Seconds(2)));
  }
  return response;
}

core::BindAnswered KubeCalls::Perform(const core::BindPod& action) {
  json metadata = Preconditions(*action.pod);
  metadata["name"] = action.pod->name;
  metadata["annotations"] = {{names::kJobId, std::to_string(action.mark.job.value)},
                             {names::kPlaceholder, core::FormatPodMark(action.mark)}};
  const json binding = {{"apiVersion", "v1"},
                        {"kind", "Binding"},
                        {"metadata", std::move(metadata)},
                        {"target", {{"kind", "Node"}, {"name", action.node}}}};
  const kube::Response response =
      Send({"POST", PathOf(*action.pod) + "/binding", DumpJson(binding)});
  if (response.Ok()) return {action, {}};
  return {action, Fail(response.Problem()),
          response.status == kConflict || response.status == kNotFound};
}

core::PodExplained KubeCalls::Perform(const core::ExplainPod& action) {
  const Pod& pod = *action.pod;
  json condition = {{"type", "PodScheduled"},
                    {"status", "False"},
                    {"reason", "Unschedulable"},
                    {"message", action.message},
                    {"lastProbeTime", Now()}};
  if (pod.unscheduled_message.empty()) condition["lastTransitionTime"] = Now();
  kube::Response response =
      Send(StatusPatch(PathOf(pod), Preconditions(pod), std::move(condition)));
  if (response.status == kConflict || response.status == kInvalid) {
    response = Send({.path = PathOf(pod)});
  }
  core::PodExplained answer{pod.uid, pod.resource_version, action.message, PodPtr()};
  if (response.status == kNotFound) return answer;
  WarnUnlessOk(response, "could not write a pod's condition", pod.FullName());
  answer.pod = BodyOf(response).map([&](const json& object) {
    auto now = std::make_shared<const Pod>(kube::DecodePod(object));
    return now->uid == pod.uid ? now : nullptr;
  });
  return answer;
}

core::PodEvicted KubeCalls::Perform(const core::EvictPod& action) {
  const Pod& pod = *action.pod;
  const json uid = {{"uid", pod.uid.value}};
  // Not the Eviction API: a disruption budget can refuse that, and cannot stop Slurm.
  const kube::Response marked = Send(StatusPatch(PathOf(pod), uid,
                                                 {{"type", "DisruptionTarget"},
                                                  {"status", "True"},
                                                  {"reason", action.reason},
                                                  {"message", action.message},
                                                  {"lastTransitionTime", Now()}}));
  // A Job's failure policy reads the condition, so it is worth another try; a refusal is not.
  if (marked.status == 0 || marked.status == kTooManyRequests)
    return {action, Fail(marked.Problem())};
  const kube::Response deleted = Send({"DELETE", PathOf(pod), DumpJson({{"preconditions", uid}})});
  if (deleted.Ok() || deleted.status == kNotFound || deleted.status == kConflict)
    return {action, {}};
  WarnUnlessOk(deleted, "could not delete a pod", pod.FullName());
  return {action, Fail(deleted.Problem())};
}

core::OwnerRead KubeCalls::Perform(const core::ReadOwner& action) {
  const kube::Response response = Send({.path = PathOf(action.owner)});
  if (response.status == kNotFound) return {action.key, Fail("it is not found"), true};
  return {action.key, BodyOf(response).map(DecodeOwner), response.status == kForbidden};
}

core::OrphanChecked KubeCalls::Perform(const core::CheckOrphan& action) {
  const core::JobMark& mark = action.mark;
  std::string path = PathIn(mark.ns, "pods", "") + "?limit=500";
  if (!mark.pod.empty()) path += "&fieldSelector=" + Escape("metadata.name=" + mark.pod);
  std::string next;
  do {
    const kube::Response response = Send({.path = path + "&continue=" + Escape(next)});
    // What Berth may not look at, it must take to be there.
    if (response.status == kForbidden) return {action.id, true};
    const Result<json> page = BodyOf(response);
    if (!page) return {action.id, Fail(page.error())};
    for (const json& item : kube::ItemsOf(Field(*page, "items"))) {
      if (core::RunsOn(kube::DecodePod(item), action.id, mark)) return {action.id, true};
    }
    next = kube::TextOf(Field(*page, "metadata", "continue"));
  } while (!next.empty());
  return {action.id, false};
}

void KubeCalls::Record(const core::RecordEvent& action, Time happened) {
  const Pod& pod = *action.pod;
  const auto nanoseconds = std::chrono::system_clock::now().time_since_epoch().count();
  // A name of its own makes the write safe to repeat. A pod's name may be too long to extend.
  const std::string name =
      fmt::format("{}.{:x}", pod.name.size() <= 200 ? pod.name : pod.uid.value, nanoseconds);
  const std::string time = FormatTime(happened);
  const json event = {
      {"metadata", {{"name", name}}},
      {"involvedObject",
       {{"apiVersion", "v1"},
        {"kind", "Pod"},
        {"namespace", pod.ns},
        {"name", pod.name},
        {"uid", pod.uid.value}}},
      {"type", action.warning ? "Warning" : "Normal"},
      {"reason", action.reason},
      {"message", action.message},
      {"source", {{"component", pod.scheduler_name}}},
      {"firstTimestamp", time},
      {"lastTimestamp", time},
      {"count", 1},
  };
  const kube::Request request{"POST", PathIn(pod.ns, "events", ""), DumpJson(event)};
  const int status = Send(request).status;
  if (status == 0 || status == kTooManyRequests) Send(request);
}

void KubeCalls::Perform(const core::PrepareVolume& action) {
  const Claim& claim = action.step.claim;
  std::string path = PathIn(claim.ns, "persistentvolumeclaims", claim.name);
  json patch = {{"metadata",
                 {{"uid", claim.uid},
                  {"annotations", {{"volume.kubernetes.io/selected-node", action.step.node}}}}}};
  if (const auto& volume = action.step.volume) {
    path = "/api/v1/persistentvolumes/" + Escape(volume->name);
    patch = {{"metadata",
              {{"resourceVersion", std::to_string(volume->resource_version)},
               {"annotations", {{"pv.kubernetes.io/bound-by-controller", "yes"}}}}},
             {"spec",
              {{"claimRef",
                {{"apiVersion", "v1"},
                 {"kind", "PersistentVolumeClaim"},
                 {"namespace", claim.ns},
                 {"name", claim.name},
                 {"uid", claim.uid}}}}}};
  }
  WarnUnlessOk(Send({"PATCH", path, DumpJson(patch), kube::kMergePatch}),
               "could not prepare a volume", claim.ns + "/" + claim.name);
}

void KubeCalls::Perform(const core::SetNodeCondition& action) {
  json condition = {{"type", "SlurmAvailable"},
                    {"status", action.available ? "True" : "False"},
                    {"reason", action.reason},
                    {"message", action.message},
                    {"lastHeartbeatTime", Now()}};
  if (action.changed) condition["lastTransitionTime"] = Now();
  WarnUnlessOk(Send(StatusPatch("/api/v1/nodes/" + Escape(action.node), json::object(), condition)),
               "could not write a Node's condition", action.node);
}

void KubeCalls::Perform(const core::PublishStatus& action) {
  context_.metrics.SetStatus(action);
  const Config& config = context_.config;
  const std::string name = config.instance + "-status";
  const std::string body = DumpJson({
      {"metadata", {{"name", name}, {"labels", {{"app.kubernetes.io/component", "berth-status"}}}}},
      {"data",
       {{"killWaitSeconds", std::to_string(action.settings.kill_wait.count())},
        {"placeholderKind", core::NameOf(action.kind)},
        {"slurmVersion", action.settings.version},
        {"defaultPartition", action.settings.default_partition},
        {"schedulerNames", fmt::format("{}", fmt::join(config.scheduler.names, ","))},
        {"profiles", PublishedProfiles(config)}}},
  });
  kube::Response response =
      Send({"PATCH", PathIn(config.own_namespace, "configmaps", name), body, kube::kMergePatch});
  if (response.status == kNotFound) {
    response = Send({"POST", PathIn(config.own_namespace, "configmaps", ""), body});
  }
  WarnUnlessOk(response, "could not publish Berth's status", name);
}

}  // namespace berth::runtime
