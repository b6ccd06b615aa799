#include "webhook/admission/review.h"

#include <nlohmann/json.hpp>

#include "bridge/kube/codec.h"
#include "bridge/kube/codec/base64.h"
#include "bridge/policy/text.h"
#include "bridge/protocol/holder.h"
#include "webhook/admission/rules.h"

namespace berth::admission {
namespace {

using kube::Field;
using kube::TextOf;
using nlohmann::json;

constexpr const char* kApiVersion = "admission.k8s.io/v1";
// Eight reviews at once, each copied while it is mutated, must fit in the chart's memory limit.
constexpr std::size_t kMostValues = 200'000;

// Judged by who asks: anyone can write an owner reference or the mirror annotation.
bool IsNodeAgent(const json& request, const ReviewFacts& context) {
  const std::string user = TextOf(Field(request, "userInfo", "username"));
  if (user.starts_with("system:node:")) return true;
  const Pod pod = kube::DecodePod(Field(request, "object"));
  return pod.controller && pod.controller->kind == "DaemonSet" &&
         !IsBerthName(pod.scheduler_name, context) &&
         (user == "system:serviceaccount:kube-system:daemon-set-controller" ||
          user == "system:kube-controller-manager");
}

// Some controllers apply their template's metadata to a pod again and again, and stop if refused.
bool MayBeItsController(const json& request) {
  return TextOf(Field(request, "userInfo", "username")).starts_with("system:serviceaccount:") &&
         kube::ControllerOf(Field(request, "oldObject", "metadata"));
}

// The registration skips the validating call for a pod with this label. Any other pod is judged
// there, after other webhooks have had their chance to mend it.
void LabelIfFaultless(json& pod, const ReviewFacts& context) {
  const Pod decoded = kube::DecodePod(pod);
  Findings findings;
  CheckNewPod(decoded, context, findings);
  if (findings.problems.empty() && findings.warnings.empty() &&
      IsBerthName(decoded.scheduler_name, context)) {
    pod["metadata"]["labels"][names::kChecked] = "true";
  } else if (decoded.labels.contains(names::kChecked)) {
    pod["metadata"]["labels"].erase(names::kChecked);
  }
}

// A pod or a Job that is made with a Slurm job's credentials follows that job. Any value of the
// annotation says otherwise, an empty one too.
void FollowCallersJob(json& object, bool is_job, const json& request, const Config& config) {
  const auto caller = JobOfCaller(config.instance, TextOf(Field(request, "userInfo", "username")));
  if (!caller) return;
  json& pod = is_job ? object["spec"]["template"] : object;
  if (Field(pod, "metadata", "annotations").contains(names::kParentJob)) return;
  pod["metadata"]["annotations"][names::kParentJob] = std::to_string(caller->job.value);
}

// Returns the patch, if any.
json Decide(Phase phase, const json& request, const ReviewFacts& context, Findings& findings) {
  const std::string kind = TextOf(Field(request, "kind", "kind"));
  const std::string operation = TextOf(Field(request, "operation"));
  const json& object = Field(request, "object");
  const json& old = Field(request, "oldObject");
  if (operation != "CREATE" && operation != "UPDATE") return {};
  if (!InScope(context.config, TextOf(Field(request, "namespace")))) return {};
  if (kind == "Pod" && operation == "CREATE" && IsNodeAgent(request, context)) return {};

  if (phase == Phase::kMutate) {
    json mutated = object;
    if (operation == "CREATE" && (kind == "Pod" || kind == "Job"))
      FollowCallersJob(mutated, kind == "Job", request, context.config);
    if (kind != "Pod") return json::diff(object, mutated);
    if (operation == "UPDATE") {
      if (MayBeItsController(request))
        RestorePins(mutated, kube::DecodePod(old), context, findings);
      return json::diff(object, mutated);
    }
    MutatePod(mutated, context, findings);
    // An imposed profile is enforced, so there the last word stays with the validating call.
    if (!context.ns.labels.contains(names::kProfile)) LabelIfFaultless(mutated, context);
    return json::diff(object, mutated);
  }
  if (kind == "Namespace") {
    CheckNamespace(object, context, findings);
  } else if (kind != "Pod") {
    CheckWorkload(kind, object, old, context, findings);
  } else if (operation == "CREATE") {
    CheckNewPod(kube::DecodePod(object), context, findings);
  } else {
    CheckPodUpdate(kube::DecodePod(object), kube::DecodePod(old), context, findings);
  }
  return {};
}

}  // namespace

SchedulerStatus ReadSchedulerStatus(const StringMap& data) {
  SchedulerStatus status{.default_partition = std::string(ValueOf(data, "defaultPartition")),
                         .names = text::Split(ValueOf(data, "schedulerNames")),
                         .sizes = ReadSiteSizes(ValueOf(data, "sizes"))};
  if (const auto seconds = text::ParseWhole(ValueOf(data, "killWaitSeconds"), UINT32_MAX)) {
    status.kill_wait = Seconds(*seconds);
  }
  return status;
}

Result<json> ParseRequest(std::string_view body) {
  Result<json> review = kube::ParseJson(body, kMostValues);
  if (!review) return review;
  if (Field(*review, "apiVersion") != kApiVersion || Field(*review, "kind") != "AdmissionReview") {
    return Fail("the body is not an AdmissionReview of admission.k8s.io/v1");
  }
  if (TextOf(Field(*review, "request", "uid")).empty()) return Fail("request.uid is missing");
  const json& request = review->at("request");
  const std::string operation = TextOf(Field(request, "operation"));
  if ((operation == "CREATE" || operation == "UPDATE") && !Field(request, "object").is_object()) {
    return Fail("request.object is missing");
  }
  return std::move(review->at("request"));
}

Result<Answer> Review(Phase phase, const json& request, const ReviewFacts& context) {
  Findings findings;
  json patch;
  try {
    patch = Decide(phase, request, context, findings);
  } catch (const json::type_error& error) {
    return Fail(std::string("request.object has a field of the wrong type: ") + error.what());
  }

  Answer answer{.refusal = text::Join(findings.problems, "; ")};
  json response{{"uid", Field(request, "uid")}, {"allowed", answer.refusal.empty()}};
  if (!findings.warnings.empty()) response["warnings"] = findings.warnings;
  if (!answer.refusal.empty()) {
    response["status"] = {{"code", 403}, {"reason", "Forbidden"}, {"message", answer.refusal}};
  } else if (!patch.empty()) {
    answer.patched = true;
    response["patchType"] = "JSONPatch";
    response["patch"] = kube::ToBase64(kube::DumpJson(patch));
  }
  answer.body = kube::DumpJson(
      {{"apiVersion", kApiVersion}, {"kind", "AdmissionReview"}, {"response", response}});
  return answer;
}

}  // namespace berth::admission
