#include "scheduler/core/explain/explainer.h"

#include <algorithm>

namespace berth::core {

void Explainer::Set(const PodUid& uid, ReasonPtr reason, const JobLinks& links) {
  const bool is_same = reason == reason_ || (reason && reason_ && *reason == *reason_);
  if (reason && (!is_same || links != links_)) schedule_.due.Set(uid, context_.Now());
  schedule_.waiting_pods += (reason ? 1 : 0) - (reason_ ? 1 : 0);
  reason_ = std::move(reason);
  links_ = links;
}

bool Explainer::WaitUntil(const Pod& pod, Time time) {
  if (time > context_.Now()) schedule_.due.Set(pod.uid, time);
  return time > context_.Now();
}

void Explainer::Announce(const PodPtr& pod, const Reason& reason, JobId job) {
  const std::string& topic = reason.topic.empty() ? reason.message : reason.topic;
  if (topic == topic_) return;
  topic_ = topic;
  shown_at_ = Time();
  // After a restart the pod itself shows what it has been told.
  if (pod->unscheduled_message == reason.message) return;
  LogFields fields{{"pod", pod->FullName()}, {"reason", reason.message}};
  if (job.value != 0) fields.emplace(fields.begin(), "job", std::to_string(job.value));
  const bool observed = reason.cause == Cause::kObserved;
  context_.Log(LogLevel::kInfo, "pod waits", std::move(fields));
  const std::string_view event = EventReasonOf(reason.cause);
  const bool routine = observed || event == EventReasonOf(Cause::kGangIncomplete);
  context_.Ask(RecordEvent{pod, !routine, std::string(event), reason.message, job});
}

bool Explainer::CallsUnschedulable(const Reason& reason) const {
  return reason.new_node_helps || !context_.config.scheduler.spares_autoscalers;
}

void Explainer::Show(const PodPtr& pod, const Reason& reason, const JobLinks& links) {
  Announce(pod, reason, links.job);
  if (write_.InFlight()) return;
  if (pod->unscheduled_message == reason.message &&
      pod->called_unschedulable == CallsUnschedulable(reason) &&
      pod->wait_record == FormatWaitRecord(reason, links)) {
    return;
  }
  // Details such as the expected start change all the time, and each change would cost a write.
  // However many pods wait, such writes come to at most ten a second.
  const Duration pause = std::max<Duration>(Seconds(10), Duration(100) * schedule_.waiting_pods);
  if (!WaitUntil(*pod, shown_at_ + pause)) Write(pod, reason, links);
}

void Explainer::Write(const PodPtr& pod, const Reason& reason, const JobLinks& links) {
  if (write_.InFlight() || WaitUntil(*pod, write_.NotBefore())) return;
  write_.Begin();
  asked_at_ = context_.Now();
  context_.Ask(
      ExplainPod{pod, reason.message, FormatWaitRecord(reason, links), CallsUnschedulable(reason)});
}

void Explainer::Handle(const PodExplained& event) {
  const PodPtr& asked = event.asked.pod;
  schedule_.due.Set(asked->uid, context_.Now());
  const bool refused = !event.result && event.result.error().IsObjection();
  if (!refused && event.now && event.now->resource_version > asked->resource_version) {
    write_.Succeed();
    if (event.now->unscheduled_message == event.asked.message) shown_at_ = context_.Now();
    return;
  }
  write_.Fail(context_.Now(), Duration(250), Seconds(refused ? 30 : 5),
              std::hash<PodUid>()(asked->uid));
  if (refused && write_.RememberRefusal(event.result.error().message)) {
    context_.ReportRefusal(asked, "write the pod's condition", event.result.error().message);
  }
}

}  // namespace berth::core
