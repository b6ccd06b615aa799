#include "scheduler/runtime/api_server.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <thread>

#include "bridge/kube/codec.h"
#include "bridge/model/annotations.h"
#include "bridge/policy/limit_patches.h"
#include "bridge/policy/ordinary_pods.h"
#include "bridge/policy/text.h"
#include "scheduler/core/slurm_view/placeholder_kind.h"
#include "scheduler/runtime/claim_codec.h"
#include "scheduler/runtime/owner_codec.h"

namespace berth::runtime {
namespace {

using kube::DumpJson;
using kube::Escape;
using kube::Field;
using nlohmann::json;

constexpr int kNotFound = 404;
constexpr int kConflict = 409;
constexpr int kRequestTimeout = 408;
constexpr int kTooManyRequests = 429;
constexpr int kInternalError = 500;

std::string PathIn(std::string_view ns, std::string_view resource, std::string_view name) {
  return fmt::format("/api/v1/namespaces/{}/{}{}{}", Escape(ns), resource, name.empty() ? "" : "/",
                     Escape(name));
}

std::string PathOf(const Pod& pod) { return PathIn(pod.ns, "pods", pod.name); }

std::string PathOfClaims(const ResourceClaim& claim) {
  return fmt::format("/apis/resource.k8s.io/v1/namespaces/{}/resourceclaims", Escape(claim.ns));
}

std::string PathOf(const ResourceClaim& claim) {
  return PathOfClaims(claim) + "/" + Escape(claim.name);
}

std::string Now() {
  return FormatTime(std::chrono::time_point_cast<Duration>(std::chrono::system_clock::now()));
}

ApiError::Kind KindOfFailure(int status) {
  if (status == kNotFound) return ApiError::Kind::kNotFound;
  if (status == kConflict) return ApiError::Kind::kConflict;
  // An admission webhook that cannot be reached shows as this.
  if (status == kInternalError) return ApiError::Kind::kFailed;
  const bool passing = status == kRequestTimeout || status == kTooManyRequests;
  return status / 100 == 4 && !passing ? ApiError::Kind::kRefused : ApiError::Kind::kNoAnswer;
}

ApiResult<void> OutcomeOf(const kube::Response& response) {
  if (response.Ok()) return {};
  return tl::unexpected(ApiError{KindOfFailure(response.status), response.Problem()});
}

ApiResult<json> BodyOf(const kube::Response& response) {
  return OutcomeOf(response).and_then([&] {
    return kube::ParseJson(response.body).map_error([](const std::string& problem) {
      return ApiError{.message = problem};
    });
  });
}

PodPtr SharedPod(const json& object) {
  return std::make_shared<const Pod>(kube::DecodePod(object));
}

json Preconditions(const std::string& uid, std::uint64_t version) {
  return {{"uid", uid}, {"resourceVersion", std::to_string(version)}};
}

json Preconditions(const Pod& pod) { return Preconditions(pod.uid.value, pod.resource_version); }

json DeleteOptionsFor(const Pod& pod) { return {{"preconditions", {{"uid", pod.uid.value}}}}; }

kube::Request StatusPatch(const std::string& path, json metadata, std::vector<json> conditions) {
  const json patch = {{"metadata", std::move(metadata)},
                      {"status", {{"conditions", std::move(conditions)}}}};
  return {"PATCH", path + "/status", DumpJson(patch), kube::kStrategicPatch};
}

void WarnUnlessOk(const kube::Response& response, std::string_view what, std::string object) {
  if (response.Ok()) return;
  Log(LogLevel::kWarning, what, {{"object", std::move(object)}, {"error", response.Problem()}});
}

}  // namespace

kube::Response ApiServer::Send(const kube::Request& request) {
  if (!resources_.leading()) return {.body = "no longer the leader"};
  const auto start = std::chrono::steady_clock::now();
  kube::Response response = resources_.client.Send(request);
  resources_.metrics.CountApiRequest(request.method, response.status,
                                     std::chrono::steady_clock::now() - start);
  // Keeping the thread idle slows all of its pool's work, which is what the server asks for.
  if (response.status == kTooManyRequests) {
    std::this_thread::sleep_for(
        std::clamp<Duration>(response.retry_after, Duration(200), Seconds(2)));
  }
  return response;
}

ApiResult<void> ApiServer::Bind(const Pod& pod, const std::string& node,
                                const StringMap& annotations) {
  json metadata = Preconditions(pod);
  metadata["name"] = pod.name;
  metadata["annotations"] = annotations;
  const json binding = {{"apiVersion", "v1"},
                        {"kind", "Binding"},
                        {"metadata", std::move(metadata)},
                        {"target", {{"kind", "Node"}, {"name", node}}}};
  return OutcomeOf(Send({"POST", PathOf(pod) + "/binding", DumpJson(binding)}));
}

ApiResult<PodPtr> ApiServer::SetUnscheduled(const core::ExplainPod& explanation) {
  const auto& [asked, message, wait_record, unschedulable] = explanation;
  const Pod& pod = *asked;
  json scheduled = {{"type", "PodScheduled"},
                    {"status", "False"},
                    {"reason", unschedulable ? "Unschedulable" : "WaitingForSlurm"},
                    {"message", message},
                    {"lastProbeTime", Now()}};
  if (pod.unscheduled_message.empty()) scheduled["lastTransitionTime"] = Now();
  json waited = {{"type", names::kWaited}, {"status", "True"}, {"message", wait_record}};
  if (pod.wait_record.empty()) waited["lastTransitionTime"] = Now();
  return BodyOf(Send(StatusPatch(PathOf(pod), Preconditions(pod), {scheduled, waited})))
      .map(SharedPod);
}

ApiResult<PodPtr> ApiServer::Resize(const Pod& pod, const std::vector<NewLimit>& limits) {
  const json patch = {{"metadata", Preconditions(pod)}, {"spec", PatchForLimits(limits, pod)}};
  return BodyOf(Send({"PATCH", PathOf(pod) + "/resize", DumpJson(patch), kube::kStrategicPatch}))
      .map(SharedPod);
}

ApiResult<void> ApiServer::SetDisruptionTarget(const Pod& pod, const Reason& reason) {
  const json condition = {{"type", "DisruptionTarget"},
                          {"status", "True"},
                          {"reason", EventReasonOf(reason.cause)},
                          {"message", reason.message},
                          {"lastTransitionTime", Now()}};
  return OutcomeOf(
      Send(StatusPatch(PathOf(pod), {{"uid", pod.uid.value}}, std::vector(1, condition))));
}

ApiResult<void> ApiServer::Delete(const Pod& pod, std::optional<Seconds> grace_period) {
  json options = DeleteOptionsFor(pod);
  if (grace_period) options["gracePeriodSeconds"] = grace_period->count();
  return OutcomeOf(Send({"DELETE", PathOf(pod), DumpJson(options)}));
}

ApiResult<void> ApiServer::Evict(const Pod& pod) {
  const json eviction = {{"apiVersion", "policy/v1"},
                         {"kind", "Eviction"},
                         {"metadata", {{"name", pod.name}}},
                         {"deleteOptions", DeleteOptionsFor(pod)}};
  const kube::Response response = Send({"POST", PathOf(pod) + "/eviction", DumpJson(eviction)});
  if (response.status != kTooManyRequests) return OutcomeOf(response);
  return tl::unexpected(ApiError{ApiError::Kind::kRefused, response.Problem()});
}

ApiResult<PodPtr> ApiServer::ReadPod(const std::string& ns, const std::string& name) {
  return BodyOf(Send({.path = PathIn(ns, "pods", name)})).map(SharedPod);
}

ApiResult<std::vector<PodPtr>> ApiServer::ListPods(const std::string& ns) {
  std::vector<PodPtr> pods;
  std::string next;
  do {
    const auto page =
        BodyOf(Send({.path = PathIn(ns, "pods", "") + "?limit=500&continue=" + Escape(next)}));
    if (!page) return tl::unexpected(page.error());
    for (const json& item : kube::ItemsOf(Field(*page, "items"))) pods.push_back(SharedPod(item));
    next = kube::TextOf(Field(*page, "metadata", "continue"));
  } while (!next.empty());
  return pods;
}

ApiResult<core::Owner> ApiServer::ReadOwner(const OwnerName& owner) {
  return BodyOf(owners_.Read(owner.ns, {owner.api_version, owner.kind, owner.name}))
      .map(DecodeOwner);
}

void ApiServer::Record(const core::RecordEvent& action, Time happened) {
  const Pod& pod = *action.pod;
  const auto nanoseconds = std::chrono::system_clock::now().time_since_epoch().count();
  // A name of its own makes the write safe to repeat. A pod's name may be too long to extend.
  const std::string name =
      fmt::format("{}.{:x}", pod.name.size() <= 200 ? pod.name : pod.uid.value, nanoseconds);
  const std::string time = FormatTime(happened);
  StringMap labels;
  if (action.job.value != 0) labels.emplace(names::kEventJob, std::to_string(action.job.value));
  if (action.is_ending) labels.emplace(names::kEventIsEnding, "true");
  const json event = {
      {"metadata", {{"name", name}, {"labels", labels}}},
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
  kube::Response response = Send(request);
  if (response.status == 0 || response.status == kTooManyRequests) response = Send(request);
  // With its events refused, the log is the only place left to say so.
  if (KindOfFailure(response.status) == ApiError::Kind::kRefused) {
    WarnUnlessOk(response, "could not record an event", pod.FullName());
  }
}

ApiResult<void> ApiServer::Take(const VolumeStep& step) {
  const Claim& claim = step.claim;
  std::string path = PathIn(claim.ns, "persistentvolumeclaims", claim.name);
  json patch = {{"metadata", Preconditions(claim.uid, claim.resource_version)}};
  patch["metadata"]["annotations"] = {
      {"volume.kubernetes.io/selected-node", step.undoes ? json() : json(step.node)},
      {names::kSelectedFor, step.undoes ? json() : json(claim.selected_for)}};
  if (const auto& volume = step.volume) {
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
  return OutcomeOf(Send({"PATCH", path, DumpJson(patch), kube::kMergePatch}));
}

ApiResult<ResourceClaim> ApiServer::CreateExtendedClaim(const Pod& pod,
                                                        const ResourceClaim& claim) {
  return BodyOf(Send({"POST", PathOfClaims(claim), DumpJson(EncodeExtendedClaim(pod, claim))}))
      .map(kube::DecodeResourceClaim);
}

ApiResult<ResourceClaim> ApiServer::SetFinalizers(const ResourceClaim& claim) {
  json patch = {{"metadata", Preconditions(claim.uid, claim.resource_version)}};
  patch["metadata"]["finalizers"] = claim.finalizers;
  return BodyOf(Send({"PATCH", PathOf(claim), DumpJson(patch), kube::kMergePatch}))
      .map(kube::DecodeResourceClaim);
}

ApiResult<ResourceClaim> ApiServer::SetStatus(const ResourceClaim& claim, bool allocation_is_new) {
  const json patch = {{"metadata", Preconditions(claim.uid, claim.resource_version)},
                      {"status", EncodeStatusPatch(claim, allocation_is_new)}};
  return BodyOf(Send({"PATCH", PathOf(claim) + "/status", DumpJson(patch), kube::kMergePatch}))
      .map(kube::DecodeResourceClaim);
}

ApiResult<PodPtr> ApiServer::NameExtendedClaim(const Pod& pod, const ExtendedClaim& claim) {
  json patch = {{"metadata", Preconditions(pod)}};
  patch["status"]["extendedResourceClaimStatus"] = EncodeExtendedClaimStatus(claim);
  return BodyOf(Send({"PATCH", PathOf(pod) + "/status", DumpJson(patch), kube::kMergePatch}))
      .map(SharedPod);
}

// The core asks again for as long as the claim stays reserved.
void ApiServer::Perform(const core::NudgeClaim& action) {
  json patch;
  patch["metadata"]["annotations"]["berth.slurm/nudged"] =
      std::to_string(std::chrono::system_clock::now().time_since_epoch().count());
  Send(
      {"PATCH", PathOf(ResourceClaim{action.ns, action.name}), DumpJson(patch), kube::kMergePatch});
}

void ApiServer::Perform(const core::SetNodeCondition& action) {
  json condition = {{"type", "SlurmAvailable"},
                    {"status", action.available ? "True" : "False"},
                    {"reason", action.reason},
                    {"message", action.message},
                    {"lastHeartbeatTime", Now()}};
  if (action.changed) condition["lastTransitionTime"] = Now();
  WarnUnlessOk(Send(StatusPatch("/api/v1/nodes/" + Escape(action.node), json::object(),
                                std::vector(1, condition))),
               "could not write a Node's condition", action.node);
}

void ApiServer::Publish(const std::string& role, const StringMap& data) {
  const Config& config = resources_.config;
  const std::string name = config.instance + "-" + role;
  const json labels = {{"app.kubernetes.io/component", "berth-" + role}};
  const std::string body =
      DumpJson({{"metadata", {{"name", name}, {"labels", labels}}}, {"data", data}});
  kube::Response response =
      Send({"PATCH", PathIn(config.own_namespace, "configmaps", name), body, kube::kMergePatch});
  if (response.status == kNotFound) {
    response = Send({"POST", PathIn(config.own_namespace, "configmaps", ""), body});
  }
  WarnUnlessOk(response, "could not publish Berth's status", name);
}

void ApiServer::Perform(const core::PublishStatus& action) {
  resources_.metrics.SetStatus(action);
  const Config& config = resources_.config;
  const SlurmSettings& settings = action.settings;
  std::vector<std::string> partitions;
  for (const PartitionRoom& partition : action.partitions.items)
    partitions.push_back(partition.name);
  // Every user may read the status, so the rules about users stand apart. They go first, so that
  // whoever has seen the status can count on them.
  Publish("admission", RulesForOrdinaryPods(config,
                                            {.kill_wait = settings.kill_wait,
                                             .default_partition = settings.default_partition,
                                             .sizes = &action.sizes},
                                            partitions));
  Publish("status",
          {{"killWaitSeconds", std::to_string(settings.kill_wait.count())},
           {"placeholderKind", std::string(core::NameOf(action.kind))},
           {"slurmVersion", settings.version},
           {"defaultPartition", settings.default_partition},
           {"schedulerNames", text::Join(config.scheduler.names, ",")},
           {"namespaces",
            config.scheduler.cluster_scope ? "*" : text::Join(config.scheduler.namespaces, ",")},
           {"partitions", FormatOverview(action.partitions)},
           {"sizes", FormatSiteSizes(action.sizes)},
           {"profiles", PublishedProfiles(config)}});
}

}  // namespace berth::runtime
