#include <fmt/format.h>

#include "scheduler/core/steps.h"

namespace berth::core {
namespace {

// Details such as the expected start change all the time, and each change would cost a write.
// However many pods wait, such writes come to at most ten a second.
Duration BetweenDetails(const State& s) {
  return std::max<Duration>(Seconds(10), Duration(100) * std::ssize(s.review.waiting));
}

const std::string& TopicOf(const Notice& notice) {
  return notice.topic.empty() ? notice.message : notice.topic;
}

void Write(State& s, Workload& w, Tenant& tenant, const Notice& notice) {
  if (!s.Due(w, tenant.write_backoff.Until())) return;
  tenant.writing = true;
  s.actions.emplace_back(ExplainPod{tenant.pod, notice.message});
}

void Tell(State& s, Workload& w, Tenant& tenant, const Notice& notice) {
  // After a restart the pod itself shows what it has been told.
  const bool shown = tenant.pod->unscheduled_message == notice.message;
  if (tenant.told_topic != TopicOf(notice)) {
    tenant.told_topic = TopicOf(notice);
    tenant.told_at = Time();
    if (!shown) {
      const Placeholder* p = w.LivePlaceholder();
      s.Report(s.config.observe ? "observed pod" : "pod waits", w, p ? p->identity.id : JobId(),
               {{"pod", tenant.pod->FullName()}, {"reason", notice.message}});
      const bool warning = notice.reason != "SlurmObserved" && notice.reason != "SunkGangWaiting";
      s.actions.emplace_back(RecordEvent{tenant.pod, warning, notice.reason, notice.message});
    }
  }
  if (shown || s.config.observe || !s.Due(w, tenant.told_at + BetweenDetails(s))) return;
  Write(s, w, tenant, notice);
}

void WarnTenants(State& s, Workload& w, const Placeholder& p, const char* reason,
                 const std::string& message) {
  s.Report("warned of the end of placeholder", w, p.identity.id, {{"reason", message}});
  for (const auto& [uid, tenant] : w.tenants) {
    if (tenant.stage == Tenant::Stage::kBound && tenant.job == p.identity.id) {
      s.actions.emplace_back(RecordEvent{tenant.pod, true, reason, message});
    }
  }
}

}  // namespace

Notice OutageNotice(const State& s) {
  return {"FailedScheduling",
          fmt::format("Slurm does not answer: {}. The pod is scheduled when it does; check "
                      "slurmctld and its authentication",
                      s.SlurmProblem()),
          "outage"};
}

void AdvanceNotices(State& s, Workload& w) {
  for (auto& [uid, tenant] : w.tenants) {
    if (tenant.writing) continue;
    if (tenant.stage == Tenant::Stage::kInDoubt) {
      // Any write moves the pod past the version that the doubtful Binding names, so that it can
      // never land; or else fails, and shows that it has.
      Write(s, w, tenant,
            w.notice.value_or(Notice{.message = fmt::format("Slurm job {} is starting: checking "
                                                            "whether the pod is already bound",
                                                            tenant.job.value)}));
    } else if (tenant.stage == Tenant::Stage::kWaiting && !tenant.eviction && w.notice) {
      Tell(s, w, tenant, *w.notice);
    }
  }
}

void AdvanceWarnings(State& s, Workload& w, Placeholder& p) {
  if (!p.served || !p.job.end || !p.Live()) return;
  const auto message = [&](std::string_view what) {
    return fmt::format("Slurm job {} {} at {}, and the pod will be deleted then",
                       p.identity.id.value, what, FormatTime(*p.job.end));
  };
  if (p.job.preempting) {
    if (!std::exchange(p.warned_of_preemption, true)) {
      WarnTenants(s, w, p, "SlurmPreemptionWarning", message("will be preempted"));
    }
  } else if (!p.warned_of_time_limit &&
             s.Due(w, *p.job.end - s.config.scheduler.time_limit_warning)) {
    p.warned_of_time_limit = true;
    WarnTenants(s, w, p, "SlurmTimeLimitWarning", message("reaches its time limit"));
  }
}

void Handle(State& s, const PodExplained& event) {
  Tenant* tenant = s.Find(event.uid);
  if (tenant == nullptr) return;
  tenant->writing = false;
  s.Touch(s.workload_of.at(event.uid));
  const PodPtr pod = event.pod.value_or(nullptr);
  if (pod && pod->resource_version > event.version) {
    tenant->write_backoff.Reset();
    if (pod->unscheduled_message == event.message) tenant->told_at = s.now;
  } else {
    tenant->write_backoff.Fail(s.now, Duration(250), std::hash<PodUid>()(event.uid), Seconds(5));
  }
  if (pod) ObservePod(s, pod);
}

}  // namespace berth::core
