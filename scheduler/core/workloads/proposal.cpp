// What a workload asks of Slurm.

#include <fmt/format.h>

#include "bridge/model/annotations.h"
#include "bridge/policy/plan.h"
#include "scheduler/core/workloads/gang.h"
#include "scheduler/core/workloads/workload.h"

namespace berth::core {
namespace {

// Each kind of object has a watch of its own, which can be a moment behind the pod's.
constexpr Seconds kQuietWatchLag{3};

// What pods must agree on to share a placeholder. A time limit is each pod's own, but one that has
// none must not land on a job that was cut to another's.
std::string TermsOfPool(const Order& order) {
  JobRequest shared = order.request;
  if (order.pooling->minutes) shared.time_limit_minutes = 0;
  return Digest(
      fmt::format("{}\n{}\n{}\n{}\n{}\n{}", TermsOf(shared), order.mark.ns, order.mark.parent.value,
                  shared.name, shared.comment, shared.working_dir),
      24);
}

}  // namespace

// Each Await function returns true while its workload has to wait.
bool Workload::AwaitNamespace(const Pod& pod) {
  if (!NeedsNamespaceLabels(context_.config) || context_.placement.FindNamespace(pod.ns)) {
    return false;
  }
  context_.agenda.TouchWhenPlacementChanges(key_);
  if (!context_.WaitUntil(key_, pod.created + kQuietWatchLag)) {
    reason_ = {Cause::kKubernetesUnread,
               fmt::format("Berth has not seen namespace {}, whose labels may impose a profile. "
                           "Check that Berth may list and watch namespaces",
                           pod.ns)};
  }
  return true;
}

void Workload::AwaitDevices(const Pod& pod, const DeviceProblem& problem) {
  context_.agenda.TouchWhenPlacementChanges(key_);
  if (problem.may_pass && context_.WaitUntil(key_, pod.created + kQuietWatchLag)) return;
  const bool gang = kind_ == WorkloadKind::kGang;
  reason_ = {problem.may_pass ? Cause::kNoNodeFits : Cause::kInvalidPod,
             gang ? fmt::format("Gang member {}: {}", pod.name, problem.message) : problem.message};
}

// A pod that outlives its parent goes. One that never had a live parent was given a wrong id.
void Workload::RefuseForParent(JobId id, const ParentStanding& standing) {
  const std::optional<Job>& job = standing.job;
  for (ManagedPod* pod : WaitingPods()) {
    const bool outlived = job && job->Ended() && job->start && job->end > pod->Object()->created;
    const bool names_it = ParentJobOf(*pod->Object()).value_or(std::nullopt) == id;
    if (names_it && (outlived || pod->Followed() == id)) pod->Evict(ParentEndedReason(id), {});
  }
  const char* what = !job           ? "Slurm does not know"
                     : job->Ended() ? "has finished"
                                    : "is not running";
  Postpone({Cause::kParentNotRunning,
            fmt::format("{} names job {}, which {}. Name a running job, as $SLURM_JOB_ID does "
                        "inside one",
                        names::kParentJob, id.value, what)});
}

std::optional<Result<Plan>> Workload::PlanFor(ManagedPod& member, const Job* parent) {
  const Pod& pod = *member.Object();
  awaits_read_ = false;
  auto lineage = LookAtLineage(pod);
  if (!lineage) return std::nullopt;
  auto device_gres = context_.placement.GresOf(pod);
  if (!device_gres) {
    AwaitDevices(pod, device_gres.error());
    return std::nullopt;
  }
  const auto gets_exact_gpus = [&](const JobRequest& request) {
    return context_.placement.GetsGpusByDra(pod, request,
                                            parent ? parent->nodes : std::vector<std::string>());
  };
  const SlurmSettings& settings = *around_.slurm.Settings();
  const auto look_up = [this](const PosixName& name) {
    const auto* ids = commons_.names.Look(key_, name, reads_since_);
    if (ids == nullptr) awaits_read_ = true;
    return ids == nullptr ? std::nullopt : *ids;
  };
  auto plan = PlanPlaceholder(context_.config, pod,
                              {.kill_wait = around_.slurm.KillWait(),
                               .guarded = around_.slurm.Kind() == PlaceholderKind::kAllocation ||
                                          context_.config.nodes.external,
                               .epilog_timeout = settings.epilog_timeout,
                               .default_partition = around_.slurm.CertainDefaultPartition(),
                               .partitions = settings.partitions,
                               .plugin_may_route = !settings.job_submit_plugins.empty(),
                               .namespace_labels = context_.NamespaceLabelsOf(pod),
                               .owners = std::move(lineage->owners),
                               .parent = parent,
                               .now = context_.Now(),
                               .look_up = look_up,
                               .device_gres = std::move(*device_gres),
                               .gets_exact_gpus = gets_exact_gpus,
                               .in_gang = member.membership != nullptr,
                               .uses_dra = context_.placement.UsesDra(pod)});
  if (awaits_read_) return std::nullopt;
  if (!plan) return Fail(plan.error());
  plan->warnings.insert(plan->warnings.end(), lineage->warnings.begin(), lineage->warnings.end());
  if (member.membership && kind_ != WorkloadKind::kGang) {
    if (const auto fitted = FitToOneNode(member, *plan); !fitted) return Fail(fitted.error());
  }
  member.replace_before_time_limit = plan->replace_before_time_limit;
  if (member.replace_before_time_limit) commons_.services.Note(pod, std::nullopt);
  member.Warn(std::move(plan->warnings));
  if (implied_limit_refused_ && plan->request.implied_minutes) {
    plan->request.implied_minutes.reset();
    if (plan->pooling) plan->pooling->minutes.reset();
  }
  return plan;
}

std::optional<Order> Workload::Propose() {
  const auto refuse = [this](Cause cause, std::string message) {
    Postpone({cause, std::move(message)});
    return std::nullopt;
  };
  std::vector<ManagedPod*> members = WaitingPods();
  const Pod& first = *members.front()->Object();
  const bool gang = kind_ == WorkloadKind::kGang;
  // A read of the parent serves once, so those that may be pending come before it.
  if (AwaitNamespace(first) || !LookAtLineage(first)) return std::nullopt;

  Order order{.mark = {context_.installation, key_, first.ns, gang ? "" : first.name}};
  const auto parent_id = ParentJobOf(first);
  if (!parent_id) return refuse(Cause::kInvalidPod, parent_id.error());
  std::optional<ParentStanding> parent;
  if (*parent_id) {
    order.mark.parent = **parent_id;
    if (parent = parent_.Look(order.mark.parent, std::nullopt); !parent) return std::nullopt;
    if (!parent->alive) {
      RefuseForParent(order.mark.parent, *parent);
      return std::nullopt;
    }
    order.within = parent->job->nodes;
    order.parent_end = parent->job->end;
    for (ManagedPod* member : members) member->Follow(order.mark.parent);
  }
  if (gang && !GatherGang(members)) return std::nullopt;

  std::vector<Plan> plans;
  for (ManagedPod* member : members) {
    const PodPtr& pod = member->Object();
    const auto planned = PlanFor(*member, parent ? &*parent->job : nullptr);
    if (!planned) return std::nullopt;
    const Result<Plan>& plan = *planned;
    if (!plan && !gang) return refuse(Cause::kInvalidPod, plan.error());
    if (!plan) {
      return refuse(Cause::kInvalidGang,
                    fmt::format("Gang member {}: {}", pod->name, plan.error()));
    }
    if (order.pods.empty()) {
      order.request = plan->request;
      order.pooling = plan->pooling;
    } else if (const auto shared = Accommodate(order.request, plan->request); !shared) {
      return refuse(Cause::kInvalidGang,
                    fmt::format("Pod {} cannot share one Slurm job with pod {}: {}. Give every "
                                "member of the gang the same value",
                                pod->name, first.name, shared.error()));
    }
    if (gang) plans.push_back(*plan);
    order.pods.push_back(pod);
    order.uids.insert(pod->uid);
    order.mark.grace_period = std::max(order.mark.grace_period, pod->grace_period);
  }
  if (gang) {
    if (const auto laid = LayOut(order, plans); !laid)
      return refuse(Cause::kInvalidGang, laid.error());
    order.mark.terms = TermsOf(order.request);
  } else if (order.pooling) {
    order.mark.terms = TermsOfPool(order);
    if (kind_ == WorkloadKind::kPool) order.mark.pod.clear();
  }
  return order;
}

}  // namespace berth::core
