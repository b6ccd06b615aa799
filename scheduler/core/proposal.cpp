#include <fmt/format.h>

#include "bridge/model/annotations.h"
#include "bridge/policy/plan.h"
#include "scheduler/core/steps.h"

namespace berth::core {
namespace {

std::nullopt_t Refuse(State& s, Workload& w, std::string reason, std::string message) {
  Postpone(s, w, {std::move(reason), std::move(message)});
  return std::nullopt;
}

bool NamespaceIsKnown(State& s, Workload& w, const Pod& pod) {
  if (!NeedsNamespaceLabels(s.config) || s.placement.FindNamespace(pod.ns) != nullptr) return true;
  // Namespaces have a watch of their own, which can be a moment behind.
  s.review.waiting.insert(w.key);
  if (s.Due(w, pod.created + Seconds(3))) {
    w.notice = Notice{
        "FailedScheduling",
        fmt::format("Berth has not seen namespace {}, whose labels may impose a profile. Check "
                    "that Berth may list and watch namespaces",
                    pod.ns)};
  }
  return false;
}

bool ParentIsRead(State& s, Workload& w, JobId id) {
  const Job* listed = s.Listed(id);
  if (listed != nullptr && listed->state == JobState::kRunning) w.parent = *listed;
  if (!w.parent && !std::exchange(w.reading_parent, true)) {
    s.actions.emplace_back(ReadParent{w.key, id});
  }
  return w.parent.has_value();
}

bool IsAlive(const std::optional<Job>& job) {
  return job && (job->state == JobState::kRunning || job->state == JobState::kSuspended);
}

// Cuts `members` down to one whole gang, or says why there is none.
bool GatherGang(State& s, Workload& w, std::vector<Tenant*>& members) {
  const Pod& first = *members.front()->pod;
  const auto size = GangSize(first, *w.owner);
  if (!size) {
    Refuse(s, w, "SunkGangValidationFailed", size.error());
    return false;
  }
  if (members.size() < *size) {
    Postpone(s, w,
             {"SunkGangWaiting",
              fmt::format("Waiting for the rest of the gang of {}: {} of {} pods exist. Nothing is "
                          "held in Slurm until all do",
                          Describe(*OwnerOf(first)), members.size(), *size)});
    return false;
  }
  members.resize(*size);
  return true;
}

}  // namespace

void Postpone(State& s, Workload& w, Notice notice, Duration first_delay) {
  w.notice = std::move(notice);
  w.backoff.Fail(s.now, first_delay, w.Spread());
  w.owner.reset();
  w.parent.reset();
  s.Due(w, w.backoff.Until());
}

bool OwnerIsRead(State& s, Workload& w, const Pod& pod) {
  const auto owner = OwnerOf(pod);
  if (!owner || w.owner) return true;
  if (!std::exchange(w.reading_owner, true)) s.actions.emplace_back(ReadOwner{w.key, *owner});
  return false;
}

Result<JobRequest> RequestOf(State& s, Workload& w, Tenant& tenant) {
  const Pod& pod = *tenant.pod;
  Surroundings surroundings{.kill_wait = s.KillWait(),
                            .default_partition = s.settings->default_partition};
  if (const Namespace* ns = s.placement.FindNamespace(pod.ns)) {
    surroundings.namespace_labels = &ns->labels;
  }
  if (w.owner && *w.owner) surroundings.job_annotations = &(*w.owner)->annotations;
  if (w.parent && *w.parent) surroundings.parent = &**w.parent;
  auto plan = PlanPlaceholder(s.config, pod, surroundings);
  if (!plan) return Fail(plan.error());
  if (!std::exchange(tenant.warned, true)) {
    if (w.owner && !*w.owner && !IsGang(w.key)) {
      plan->warnings.push_back(
          fmt::format("Annotations on the pod's Job, if any, are ignored: {}", w.owner->error()));
    }
    for (std::string& warning : plan->warnings) {
      s.actions.emplace_back(RecordEvent{tenant.pod, true, "SlurmWarning", std::move(warning)});
    }
  }
  return std::move(plan->request);
}

std::optional<Proposal> Propose(State& s, Workload& w) {
  std::vector<Tenant*> members = WaitingTenants(w);
  const Pod& first = *members.front()->pod;
  const bool gang = IsGang(w.key);
  if (!NamespaceIsKnown(s, w, first) || !OwnerIsRead(s, w, first)) return std::nullopt;
  if (gang && !GatherGang(s, w, members)) return std::nullopt;

  Proposal proposal;
  const auto parent = ParentJobOf(first);
  if (!parent) return Refuse(s, w, "FailedScheduling", parent.error());
  if (*parent) {
    proposal.parent = **parent;
    if (!ParentIsRead(s, w, proposal.parent)) return std::nullopt;
    if (!IsAlive(*w.parent)) {
      const char* what = !*w.parent             ? "Slurm does not know"
                         : (*w.parent)->Ended() ? "has finished"
                                                : "is not running";
      return Refuse(s, w, "FailedScheduling",
                    fmt::format("{} names job {}, which {}. Name a running job, as $SLURM_JOB_ID "
                                "does inside one",
                                names::kParentJob, proposal.parent.value, what));
    }
    proposal.within = (*w.parent)->nodes;
  }

  for (Tenant* member : members) {
    const auto request = RequestOf(s, w, *member);
    if (!request && !gang) return Refuse(s, w, "FailedScheduling", request.error());
    if (!request) {
      return Refuse(s, w, "SunkGangValidationFailed",
                    fmt::format("Gang member {}: {}", member->pod->name, request.error()));
    }
    if (proposal.pods.empty()) proposal.request = *request;
    if (const auto shared = Accommodate(proposal.request, *request); !shared) {
      return Refuse(s, w, "SunkGangValidationFailed",
                    fmt::format("Pod {} cannot share one Slurm job with pod {}: {}. Give every "
                                "member of the gang the same value",
                                member->pod->name, first.name, shared.error()));
    }
    proposal.pods.push_back(member->pod);
  }
  if (gang) proposal.request.min_nodes = proposal.request.max_nodes = members.size();
  return proposal;
}

void Handle(State& s, const OwnerRead& event) {
  Workload& w = s.workloads.at(event.key);
  w.reading_owner = false;
  if (event.owner || event.final) {
    w.owner = event.owner;
  } else {
    Postpone(s, w,
             {"FailedScheduling",
              fmt::format("Berth could not read the pod's owner, and will try again: {}",
                          event.owner.error()),
              "owner"});
  }
  s.Touch(w.key);
}

void Handle(State& s, const ParentRead& event) {
  Workload& w = s.workloads.at(event.asked.key);
  w.reading_parent = false;
  if (event.job) {
    w.parent = *event.job;
    for (auto& [id, placeholder] : w.placeholders) {
      if (placeholder.parent == event.asked.id && !IsAlive(*event.job)) {
        placeholder.parent_ended = true;
      }
    }
  } else {
    w.backoff.Fail(s.now, Seconds(1), w.Spread());
  }
  s.Touch(w.key);
}

}  // namespace berth::core
