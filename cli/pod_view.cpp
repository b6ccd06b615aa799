#include "cli/pod_view.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "bridge/kube/codec.h"
#include "bridge/policy/resolve.h"
#include "bridge/policy/text.h"
#include "bridge/protocol/reason.h"

namespace berth::cli {
namespace {

using kube::Field;
using kube::TextOf;
using nlohmann::json;

const std::vector<std::string> kHeadings{
    "NAMESPACE", "NAME", "JOBID", "PARTITION", "USER", "STATE", "REASON", "EXPECTED-START", "NODE"};

// By how Slurm's reason begins; the first match counts.
constexpr std::pair<std::string_view, std::string_view> kReasons[] = {
    {"Resources", "It is next in line, but the nodes it can use are busy"},
    {"Priority", "Jobs with a higher priority are ahead of it"},
    {"None", "Slurm has not yet considered it"},
    {"BeginTime", "Slurm has set a time before which it may not start"},
    {"JobHeld", "It is held, until someone runs `scontrol release` on it"},
    {"Licenses", "The licenses it asks for are in use"},
    {"Reservation", "Its reservation has not begun, or is full"},
    {"ReqNodeNotAvail", "The nodes it could use are down, drained or reserved"},
    {"Nodes required", "The nodes it could use are down, drained or kept for other partitions"},
    {"NodeDown", "A node it needs is down"},
    {"BadConstraints", "No node has what it asks for: check its constraints and requests"},
    {"PartitionTimeLimit", "Its timeout is above the partition's limit: lower it in a new pod"},
    {"PartitionNodeLimit", "It needs more nodes than the partition allows or has up"},
    {"PartitionConfig", "It asks for more than the partition can give: lower its requests"},
    {"Partition", "Its partition is down or inactive"},
    {"InvalidAccount", "Its account is not valid for its user"},
    {"AccountNotAllowed", "Its partition does not take its account"},
    {"InvalidQOS", "Its QOS is not valid for its user"},
    {"QOSNotAllowed", "Its partition or account does not take its QOS"},
    {"QOS", "It would exceed a limit of its QOS; smaller requests or fewer jobs would help"},
    {"Assoc", "It would exceed a limit of its user or account; it starts when there is room"},
    {"Max", "It would exceed a limit of its account; it starts when there is room"},
};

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
  if (reason.cause == Cause::kNoSeatInPool) {
    view.reason = reason.slurm_reason;
    view.partition = reason.partition;
    return;
  }
  if (reason.cause == Cause::kQueued) {
    view.state = "Queued";
    view.reason = reason.slurm_reason;
    view.partition = reason.partition;
    if (reason.expected_start) view.expected_start = FormatTime(*reason.expected_start);
  } else if (reason.cause == Cause::kStarting) {
    view.state = "Starting";
    view.node = text::Join(reason.nodes, ",");
  } else {
    return;
  }
  view.job_id = std::to_string(record->ties.job.value);
}

void ReadBound(const json& object, const Pod& pod, PodView& view) {
  view.state = pod.phase == PodPhase::kPending     ? "Starting"
               : pod.phase == PodPhase::kSucceeded ? "Succeeded"
               : pod.phase == PodPhase::kFailed    ? "Failed"
                                                   : "Running";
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

std::string Summary(const PodView& view) {
  const std::string job = view.job_id.empty() ? "" : ", as Slurm job " + view.job_id;
  if (view.state == "Gated") {
    return "is held by a scheduling gate. Berth submits it once spec.schedulingGates is empty.";
  }
  if (view.state == "Waiting" && view.message.empty()) {
    return "has not been taken up by Berth. If that lasts, the scheduler is down or does not serve "
           "this namespace.";
  }
  if (view.state == "Waiting") return "has no place in Slurm's queue yet.";
  if (view.state == "Queued") {
    std::string summary = fmt::format("waits in partition {}{}.", view.partition, job);
    for (const auto& [reason, meaning] : kReasons) {
      if (!view.reason.starts_with(reason)) continue;
      summary += fmt::format("\n{}.", meaning);
      break;
    }
    return summary + (view.expected_start.empty()
                          ? "\nSlurm has no estimate of its start."
                          : "\nSlurm expects to start it by " + view.expected_start + ".");
  }
  const std::string place = (view.node.empty() ? "" : " on " + view.node) + job + ".";
  if (view.state == "Starting") return "is starting" + place;
  if (view.state == "Running") return "is running" + place;
  if (view.state == "Terminating") return "is being stopped" + place;
  return (view.state == "Failed" ? "failed" : "succeeded") + place;
}

std::vector<std::string> Cells(const PodView& view) {
  constexpr std::size_t kLongestReason = 60;
  std::string reason = view.reason.empty() ? view.message : view.reason;
  if (reason.size() > kLongestReason) reason = reason.substr(0, kLongestReason - 3) + "...";
  std::vector<std::string> cells{view.ns,        view.name,           view.job_id,
                                 view.partition, view.user,           view.state,
                                 reason,         view.expected_start, view.node};
  for (std::string& cell : cells) cell = cell.empty() ? "-" : Printable(cell);
  return cells;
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
  const Pod pod = kube::DecodePod(object);
  PodView view{.ns = pod.ns,
               .name = pod.name,
               .job_id = std::string(ValueOf(pod.annotations, names::kJobId)),
               .partition = SettingOfPod(pod, owners, Setting::kPartition,
                                         installation ? installation->default_partition : ""),
               .user = SettingOfPod(pod, owners, Setting::kUserId, "0"),
               .node = pod.node_name};
  if (pod.node_name.empty() && !pod.Finished()) {
    ReadUnbound(pod, view);
  } else {
    ReadBound(object, pod, view);
  }
  if (pod.deletion_deadline && !pod.Finished()) view.state = "Terminating";
  return view;
}

std::string Explain(const PodView& view) {
  PodView safe = view;
  for (std::string* field : {&safe.partition, &safe.job_id, &safe.node, &safe.expected_start}) {
    *field = Printable(*field);
  }
  const bool message_has_reason = view.state == "Queued" || view.reason.empty();
  const std::string detail = message_has_reason     ? view.message
                             : view.message.empty() ? view.reason
                                                    : view.reason + ": " + view.message;
  return fmt::format("Pod {}/{} {}\n{}", view.ns, view.name, Summary(safe),
                     detail.empty() ? "" : "  " + Printable(detail) + "\n");
}

std::string Printable(std::string_view text) {
  std::string safe(text);
  for (std::size_t i = 0; i < safe.size(); ++i) {
    const std::size_t length = safe[i] == '\xc2' ? 2 : 1;
    if (text::HasControlCharacter(safe.substr(i, length))) safe.replace(i, length, " ");
  }
  return safe;
}

QueueTable::QueueTable(bool with_namespace) : with_namespace_(with_namespace) {
  for (const std::string& heading : kHeadings) widths_.push_back(heading.size());
}

void QueueTable::Fit(const PodView& view) {
  const auto cells = Cells(view);
  for (std::size_t i = 0; i < cells.size(); ++i) widths_[i] = std::max(widths_[i], cells[i].size());
}

std::string QueueTable::Header() const { return Line(kHeadings); }

std::string QueueTable::Row(const PodView& view) const { return Line(Cells(view)); }

std::string QueueTable::Line(const std::vector<std::string>& cells) const {
  std::string line;
  for (std::size_t i = with_namespace_ ? 0 : 1; i + 1 < cells.size(); ++i) {
    line += fmt::format("{:{}}   ", cells[i], widths_[i]);
  }
  return line + cells.back() + "\n";
}

json ToJson(const PodView& view) {
  const auto text_or_null = [](const std::string& value) {
    return value.empty() ? json() : json(value);
  };
  const auto number_or_null = [](const std::string& value) {
    const auto number = text::ParseWhole(value, UINT32_MAX);
    return number ? json(*number) : json();
  };
  return {{"namespace", view.ns},
          {"name", view.name},
          {"jobId", number_or_null(view.job_id)},
          {"partition", text_or_null(view.partition)},
          {"user", number_or_null(view.user)},
          {"state", view.state},
          {"reason", text_or_null(view.reason)},
          {"message", text_or_null(view.message)},
          {"waitingHelps", view.waiting_helps},
          {"expectedStart", text_or_null(view.expected_start)},
          {"node", text_or_null(view.node)}};
}

}  // namespace berth::cli
