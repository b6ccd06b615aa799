#include "scheduler/core/pods/records.h"

#include <fmt/format.h>

namespace berth::core {
namespace {

// Kubernetes keeps an event for an hour by default.
constexpr std::chrono::minutes kShortRun{10};

bool WasDeleted(const Pod& pod) { return pod.deletion_deadline || !pod.Finished(); }

void LogRun(const Context& context, const ManagedPod& pod, Allocation& allocation) {
  const Pod& object = *pod.Object();
  const char* outcome = pod.stopper.IsEvicting()               ? "evicted"
                        : WasDeleted(object)                   ? "deleted"
                        : object.phase == PodPhase::kSucceeded ? "succeeded"
                                                               : "failed";
  allocation.Log("pooled pod ended", {{"pod", object.FullName()},
                                      {"uid", object.uid.value},
                                      {"node", allocation.seats.Find(object.uid)->node},
                                      {"millicpus", std::to_string(pod.share->portion.millicpus)},
                                      {"bytes", std::to_string(pod.share->portion.bytes)},
                                      {"created", FormatTime(object.created)},
                                      {"seated", FormatTime(pod.share->since)},
                                      {"ended", FormatTime(context.Now())},
                                      {"outcome", outcome}});
}

void RecordRemoval(Context& context, std::string_view what, const auto& asked, bool warns) {
  const Reason& reason = asked.reason;
  context.Log(LogLevel::kInfo, what,
              {{"pod", asked.pod->FullName()},
               {"job", std::to_string(asked.job.value)},
               {"reason", reason.message}});
  context.Ask(RecordEvent{asked.pod, warns, std::string(EventReasonOf(reason.cause)),
                          reason.message, asked.job, /*is_ending=*/true});
}

}  // namespace

void RecordEnd(Context& context, const ManagedPod& pod, Allocation& allocation) {
  if (pod.share && allocation.Rules().takes_any_pod) LogRun(context, pod, allocation);
  const Pod& object = *pod.Object();
  const bool succeeded = !WasDeleted(object) && object.phase == PodPhase::kSucceeded;
  // An eviction has an event of its own. For the commonest case, a short pod that succeeds, that of
  // its Binding has to do, which spares a write.
  if (pod.stopper.IsEvicting() || (succeeded && context.Now() < object.created + kShortRun)) return;
  const std::string how = WasDeleted(object) ? "was deleted, not by Berth"
                          : succeeded        ? "succeeded"
                          : object.exit_code == 0
                              ? "failed"
                              : fmt::format("failed with exit code {}", object.exit_code);
  const JobId job = allocation.JobNumber();
  context.Ask(RecordEvent{pod.Object(), false, "SlurmPodEnded",
                          fmt::format("The pod ran in Slurm job {}, and {}", job.value, how), job,
                          /*is_ending=*/true});
}

void RecordBinding(const Dependencies& deps, const BindAnswered& event) {
  if (!event.result) return;
  const BindPod& asked = event.asked;
  const std::string job = std::to_string(asked.mark.job.value);
  deps.context.Log(LogLevel::kInfo, "bound pod",
                   {{"pod", asked.pod->FullName()}, {"job", job}, {"node", asked.node}});
  deps.context.Ask(RecordEvent{asked.pod, false, "Scheduled",
                               fmt::format("Successfully assigned {} to {}, as Slurm job {}",
                                           asked.pod->FullName(), asked.node, job),
                               asked.mark.job});
  const Granted& granted = *asked.mark.granted;
  deps.allocations.ledger.AddWait({asked.pod->ns, granted.partition, granted.account},
                                  asked.first_seen);
}

void RecordEviction(Context& context, const PodEvicted& event) {
  if (!event.result) return;
  RecordRemoval(context, "deleted pod", event.asked, /*warns=*/true);
  if (!event.marked && event.marked.error().IsObjection()) {
    context.ReportRefusal(event.asked.pod, "set DisruptionTarget", event.marked.error().message);
  }
}

void RecordReplacement(Context& context, const PodReplaced& event) {
  if (event.result) RecordRemoval(context, "evicted pod", event.asked, /*warns=*/false);
}

}  // namespace berth::core
