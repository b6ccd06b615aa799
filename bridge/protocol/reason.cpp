#include "bridge/protocol/reason.h"

#include <algorithm>
#include <nlohmann/json.hpp>

namespace berth {
namespace {

using nlohmann::json;

constexpr std::size_t kLongestRecord = 1 << 16;
// A record has a list inside an object, and no more.
constexpr int kDeepestRecord = 4;

struct CauseFacts {
  Cause cause;
  std::string_view name;  // Stored on pods, so it never changes.
  std::string_view event;
  bool waiting_helps = false;
};

constexpr CauseFacts kCauses[] = {
    {Cause::kQueued, "Queued", "FailedScheduling", true},
    {Cause::kStarting, "Starting", "FailedScheduling", true},
    {Cause::kNoNodeFits, "NoNodeFits", "FailedScheduling", true},
    {Cause::kSlurmOutage, "SlurmOutage", "FailedScheduling", true},
    {Cause::kSubmissionUnanswered, "SubmissionUnanswered", "SlurmJobSubmitFailed", true},
    {Cause::kSubmissionRejected, "SubmissionRejected", "SlurmJobSubmitFailed"},
    {Cause::kUnfitGrant, "UnfitGrant", "SlurmJobSubmitFailed"},
    {Cause::kInvalidPod, "InvalidPod", "FailedScheduling"},
    {Cause::kParentNotRunning, "ParentNotRunning", "FailedScheduling"},
    {Cause::kInvalidGang, "InvalidGang", "SunkGangValidationFailed"},
    {Cause::kGangIncomplete, "GangIncomplete", "SunkGangWaiting", true},
    {Cause::kSeatTaken, "SeatTaken", "SunkGangWaiting", true},
    {Cause::kKubernetesUnread, "KubernetesUnread", "FailedScheduling", true},
    {Cause::kRetrying, "Retrying", "FailedScheduling", true},
    {Cause::kBindingFailed, "BindingFailed", "FailedScheduling", true},
    {Cause::kBindingRefused, "BindingRefused", "FailedScheduling"},
    {Cause::kBindingInDoubt, "BindingInDoubt", "FailedScheduling", true},
    {Cause::kObserved, "Observed", "SlurmObserved"},
    {Cause::kThrottled, "Throttled", "SlurmThrottled", true},
    {Cause::kOwnerPaused, "OwnerPaused", "SlurmBackOff", true},
    {Cause::kUnknownUser, "UnknownUser", "SlurmJobSubmitFailed"},
    {Cause::kNoSeatInPool, "NoSeatInPool", "FailedScheduling", true},
    {Cause::kJobLost, "JobLost", "SlurmJobLost"},
    {Cause::kJobCancelled, "JobCancelled", "SlurmJobCancelled"},
    {Cause::kJobPreempted, "JobPreempted", "SlurmJobPreempted"},
    {Cause::kJobTimedOut, "JobTimedOut", "SlurmJobTimedOut"},
    {Cause::kNodeFailed, "NodeFailed", "SlurmNodeFailed"},
    {Cause::kJobSuspended, "JobSuspended", "SlurmJobSuspended"},
    {Cause::kJobRequeued, "JobRequeued", "SlurmJobRequeued"},
    {Cause::kJobFailed, "JobFailed", "SlurmJobFailed"},
    {Cause::kJobEnded, "JobEnded", "SlurmJobEnded"},
    {Cause::kJobShrunk, "JobShrunk", "SlurmJobShrunk"},
    {Cause::kJobUnmarked, "JobUnmarked", "SlurmJobSubmitFailed"},
    {Cause::kJobWithdrawn, "JobWithdrawn", "SlurmJobEnded"},
    {Cause::kParentEnded, "ParentEnded", "SlurmParentJobEnded"},
    {Cause::kResized, "Resized", "ResizedBeyondPlaceholder"},
    {Cause::kGangNotBound, "GangNotBound", "GangNotBound"},
    {Cause::kReplaced, "Replaced", "ReplacedBeforeTimeLimit"},
    {Cause::kMoved, "Moved", "ReplacedForMaintenance"},
};

constexpr bool ListsEveryCauseInOrder() {
  for (std::size_t i = 0; i < std::size(kCauses); ++i) {
    if (kCauses[i].cause != static_cast<Cause>(i)) return false;
  }
  return std::end(kCauses)[-1].cause == Cause::kMoved;
}
static_assert(ListsEveryCauseInOrder());

const CauseFacts& FactsOf(Cause cause) { return kCauses[static_cast<std::size_t>(cause)]; }

WaitRecord DecodeWaitRecord(const json& object) {
  const auto facts = std::ranges::find(kCauses, object.value("cause", ""), &CauseFacts::name);
  return {.reason = {.cause = facts == std::end(kCauses) ? Cause::kRetrying : facts->cause,
                     .slurm_reason = object.value("slurmReason", ""),
                     .partition = object.value("partition", ""),
                     .expected_start = ParseTime(object.value("expectedStart", "")),
                     .nodes = object.value("nodes", std::vector<std::string>()),
                     .user = object.contains("user") ? std::optional(object.value("user", 0U))
                                                     : std::nullopt,
                     .account = object.value("account", ""),
                     .lacks_time_limit = object.value("lacksTimeLimit", false)},
          .links = {.job = {object.value("job", 0U)},
                    .submitted = ParseTime(object.value("submitted", "")),
                    .adopted = object.value("adopted", false),
                    .parent = {object.value("parent", 0U)}},
          .waiting_helps = object.value("waitingHelps", true)};
}

}  // namespace

std::string_view EventReasonOf(Cause cause) { return FactsOf(cause).event; }

bool WaitingHelps(const Reason& reason) {
  return reason.waiting_helps.value_or(FactsOf(reason.cause).waiting_helps);
}

std::string FormatWaitRecord(const Reason& reason, const JobLinks& links) {
  json record = {{"cause", FactsOf(reason.cause).name}, {"waitingHelps", WaitingHelps(reason)}};
  if (!reason.slurm_reason.empty()) record["slurmReason"] = reason.slurm_reason;
  if (!reason.partition.empty()) record["partition"] = reason.partition;
  if (reason.expected_start) record["expectedStart"] = FormatTime(*reason.expected_start);
  if (!reason.nodes.empty()) record["nodes"] = reason.nodes;
  if (reason.user) record["user"] = *reason.user;
  if (!reason.account.empty()) record["account"] = reason.account;
  if (reason.lacks_time_limit) record["lacksTimeLimit"] = true;
  if (links.job.value != 0) record["job"] = links.job.value;
  if (links.submitted) record["submitted"] = FormatTime(*links.submitted);
  if (links.adopted) record["adopted"] = true;
  if (links.parent.value != 0) record["parent"] = links.parent.value;
  return record.dump(-1, ' ', false, json::error_handler_t::replace);
}

std::optional<WaitRecord> ReadWaitRecord(const Pod& pod) {
  if (pod.wait_record.empty() || pod.wait_record.size() > kLongestRecord) return std::nullopt;
  try {
    WaitRecord record = DecodeWaitRecord(json::parse(
        pod.wait_record,
        [](int depth, json::parse_event_t, const json&) { return depth <= kDeepestRecord; }));
    record.reason.message = pod.unscheduled_message;
    return record;
  } catch (const json::exception&) {
    return std::nullopt;
  }
}

}  // namespace berth
