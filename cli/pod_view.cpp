#include "cli/pod_view.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "bridge/kube/codec.h"
#include "bridge/policy/resolve.h"
#include "bridge/policy/text.h"
#include "bridge/protocol/mark.h"
#include "bridge/protocol/reason.h"
#include "cli/output.h"

namespace berth::cli {
namespace {

using kube::Field;
using kube::TextOf;
using nlohmann::json;

const json& Condition(const json& object, std::string_view type) {
  for (const json& condition : kube::ItemsOf(Field(object, "status", "conditions"))) {
    if (TextOf(Field(condition, "type")) == type) return condition;
  }
  return kube::ItemsOf(json());
}

std::string SettingIn(const StringMap& annotations, Setting setting) {
  for (const auto& spelling : names::kSpellings) {
    const std::string_view value = text::Trim(ValueOf(annotations, spelling.key));
    if (spelling.setting == setting && !value.empty()) return std::string(value);
  }
  return "";
}

// A parent job, or a profile's default for a pod with an owner, leaves no trace on the pod.
std::string SettingOfPod(const Pod& pod, const OwnersAnnotations& owners, Setting setting,
                         const std::string& otherwise) {
  if (!SettingIn(pod.annotations, Setting::kParentJob).empty()) return "";
  std::string value = SettingIn(pod.annotations, setting);
  if (value.empty() && HasOwner(pod)) {
    if (!owners) return "";
    for (const StringMap& annotations : *owners) {
      if (value.empty()) value = SettingIn(annotations, setting);
    }
    if (pod.labels.contains(names::kProfile)) return value;
  }
  return value.empty() ? otherwise : value;
}

void ReadUnbound(const Pod& pod, PodView& view) {
  view.state = pod.gated ? "Gated" : "Waiting";
  view.message = pod.unscheduled_message;
  const auto record = ReadWaitRecord(pod);
  if (!record) return;
  const Reason& reason = record->reason;
  view.waiting_helps = record->waiting_helps;
  view.lacks_time_limit = reason.lacks_time_limit;
  view.reason = reason.slurm_reason;
  if (!reason.partition.empty()) view.partition = reason.partition;
  if (reason.user) view.user = std::to_string(*reason.user);
  if (!reason.account.empty()) view.account = reason.account;
  if (reason.cause == Cause::kQueued) {
    view.state = "Queued";
    if (reason.expected_start) view.expected_start = FormatTime(*reason.expected_start);
  } else if (reason.cause == Cause::kStarting) {
    view.state = "Starting";
    view.node = text::Join(reason.nodes, ",");
  } else {
    return;
  }
  view.job_id = std::to_string(record->links.job.value);
}

void ReadBound(const json& object, const Pod& pod, PodView& view) {
  view.state = pod.phase == PodPhase::kPending     ? "Starting"
               : pod.phase == PodPhase::kSucceeded ? "Succeeded"
               : pod.phase == PodPhase::kFailed    ? "Failed"
                                                   : "Running";
  if (const auto mark = ReadPodMark(pod); mark && mark->granted) {
    view.user = std::to_string(mark->granted->user);
    view.account = mark->granted->account;
    view.partition = mark->granted->partition;
  }
  const auto note = [&](const json& cause) {
    if (!view.reason.empty()) return;
    view.reason = TextOf(Field(cause, "reason"));
    view.message = TextOf(Field(cause, "message"));
  };
  const json& disruption = Condition(object, "DisruptionTarget");
  if (Field(disruption, "status") == "True") note(disruption);
  note(Field(object, "status"));
  for (const char* list : {"initContainerStatuses", "containerStatuses"}) {
    for (const json& container : kube::ItemsOf(Field(object, "status", list))) {
      note(Field(container, "state", "waiting"));
      const json& ended = Field(container, "state", "terminated");
      const auto code = kube::NumberOf(Field(ended, "exitCode"));
      if (code == 0 || !view.reason.empty()) continue;
      note(ended);
      if (view.message.empty()) view.message = fmt::format("exit code {}", code);
    }
  }
}

}  // namespace

const Installation* InstallationOf(const Pod& pod, const std::vector<Installation>& installations) {
  for (const Installation& installation : installations) {
    if (text::Contains(installation.scheduler_names, pod.scheduler_name)) return &installation;
  }
  return nullptr;
}

bool IsBerthPod(const Pod& pod, const std::vector<Installation>& installations) {
  return InstallationOf(pod, installations) || pod.annotations.contains(names::kJobId) ||
         !pod.wait_record.empty() ||
         (installations.empty() && pod.scheduler_name.ends_with("slurm-scheduler"));
}

PodView ViewOf(const json& object, const Installation* installation,
               const OwnersAnnotations& owners) {
  return ViewOf(kube::DecodePod(object), object, installation, owners);
}

PodView ViewOf(const Pod& pod, const json& object, const Installation* installation,
               const OwnersAnnotations& owners) {
  PodView view{.ns = pod.ns,
               .name = pod.name,
               .job_id = std::string(ValueOf(pod.annotations, names::kJobId)),
               .partition = SettingOfPod(pod, owners, Setting::kPartition,
                                         installation ? installation->default_partition : ""),
               .user = SettingOfPod(pod, owners, Setting::kUserId, "0"),
               .account = SettingOfPod(pod, owners, Setting::kAccount, ""),
               .node = pod.node_name};
  if (pod.node_name.empty() && !pod.Finished()) {
    ReadUnbound(pod, view);
  } else {
    ReadBound(object, pod, view);
  }
  if (pod.deletion_deadline && !pod.Finished()) view.state = "Terminating";
  return view;
}

PodView ViewOfGone(const std::vector<json>& events) {
  const json& pod = Field(events.front(), "involvedObject");
  PodView view{
      .ns = TextOf(Field(pod, "namespace")), .name = TextOf(Field(pod, "name")), .state = "Gone"};
  bool has_ending = false;
  for (const json& event : events) {
    const StringMap labels = kube::StringMapOf(Field(event, "metadata", "labels"));
    const std::string reason = TextOf(Field(event, "reason"));
    const bool is_ending = labels.contains(names::kEventIsEnding);
    if (const auto job = ParseJobId(ValueOf(labels, names::kEventJob))) {
      view.job_id = std::to_string(job->value);
    }
    // The pod's own end follows that of an eviction ahead of its time limit, which says more.
    if (has_ending && reason == "SlurmPodEnded") continue;
    if (!is_ending && (has_ending || reason != "Scheduled" || view.job_id.empty())) continue;
    has_ending = is_ending;
    view.reason = reason;
    view.message = TextOf(Field(event, "message"));
  }
  return view;
}

json ToJson(const PodView& view) {
  return {{"namespace", view.ns},
          {"name", view.name},
          {"jobId", NumberOrNull(view.job_id)},
          {"partition", TextOrNull(view.partition)},
          {"user", NumberOrNull(view.user)},
          {"account", TextOrNull(view.account)},
          {"state", view.state},
          {"reason", TextOrNull(view.reason)},
          {"message", TextOrNull(view.message)},
          {"waitingHelps", view.waiting_helps},
          {"expectedStart", TextOrNull(view.expected_start)},
          {"node", TextOrNull(view.node)}};
}

}  // namespace berth::cli
