#include "scheduler/core/ordering/planner.h"

#include <fmt/format.h>

#include <algorithm>

#include "scheduler/core/explain/endings.h"
#include "scheduler/core/explain/limits.h"
#include "scheduler/core/explain/waits.h"
#include "scheduler/core/ordering/terms.h"

namespace berth::core {
namespace {

// Each kind of object has a watch of its own, which can be a moment behind the pod's.
constexpr Seconds kQuietWatchLag{3};

}  // namespace

void AddTo(Order& order, const PodPtr& pod) {
  order.pods.push_back(pod);
  order.uids.insert(pod->uid);
  order.mark.grace_period = std::max(order.mark.grace_period, pod->grace_period);
}

std::optional<Result<Owner>> Planner::LookAtOwner(const OwnerName& name) {
  const ApiResult<Owner>* owner = shared_.owners.Look(roster_.Key(), name, wait_.ReadsSince());
  awaits_read_ = owner == nullptr;
  if (owner == nullptr) return std::nullopt;
  if (*owner) return **owner;
  const ApiError& error = owner->error();
  if (error.kind == ApiError::Kind::kNotFound) return Fail("it is not found");
  if (error.kind == ApiError::Kind::kRefused) return Fail(error.message);
  wait_.Postpone(explain::OwnerUnread(error));
  return std::nullopt;
}

std::optional<Planner::Lineage> Planner::LookAtLineage(const Pod& pod) {
  std::optional<Lineage> lineage = Lineage();
  VisitOwners(pod, [&](const OwnerName& name, const std::string&) -> std::optional<OwnerReference> {
    auto owner = lineage ? LookAtOwner(name) : std::nullopt;
    if (!owner) {
      lineage.reset();
      return std::nullopt;
    }
    if (!*owner) {
      lineage->warnings.push_back(fmt::format(
          "Annotations on the pod's {}, if any, are ignored: {}", name.kind, owner->error()));
      return std::nullopt;
    }
    lineage->owners.push_back(
        {name.kind, std::move((*owner)->annotations), (*owner)->active_deadline});
    return (*owner)->controller;
  });
  return lineage;
}

// Each Await function returns true while its workload has to wait.
bool Planner::AwaitNamespace(const Pod& pod) {
  if (context_.placement.FindNamespace(pod.ns)) return false;
  context_.agenda.TouchWhenPlacementChanges(roster_.Key());
  if (!context_.WaitUntil(roster_.Key(), pod.created + kQuietWatchLag))
    wait_.Say(explain::NamespaceUnseen(pod.ns));
  return true;
}

void Planner::AwaitDevices(const ManagedPod& pod, const DeviceProblem& problem) {
  const Pod& object = *pod.Object();
  context_.agenda.TouchWhenPlacementChanges(roster_.Key());
  if (problem.may_pass && context_.WaitUntil(roster_.Key(), object.created + kQuietWatchLag))
    return;
  wait_.Say({problem.may_pass ? Cause::kNoNodeFits : Cause::kInvalidPod,
             pod.HasPeers() ? fmt::format("Gang member {}: {}", object.name, problem.message)
                            : problem.message});
}

// A pod that outlives its parent goes. One that never had a live parent was given a wrong id.
void Planner::RefuseForParent(JobId id, const ParentStanding& standing) {
  const std::optional<Job>& job = standing.job;
  for (ManagedPod* pod : roster_.Waiting()) {
    const bool outlived = job && job->Ended() && job->start && job->end > pod->Object()->created;
    const bool names_it = ParentJobOf(*pod->Object()).value_or(std::nullopt) == id;
    if (names_it && (outlived || pod->followed == id))
      pod->stopper.Evict(explain::ParentEnded(id), {});
  }
  wait_.Postpone(explain::ParentNotRunning(id, job));
}

std::optional<Planner::Draft> Planner::Begin(const std::vector<ManagedPod*>& pods) {
  const Pod& first = *pods.front()->Object();
  // A read of the parent serves once, so those that may be pending come before it.
  if (AwaitNamespace(first) || !LookAtLineage(first)) return std::nullopt;

  Draft draft{.order = {.planned_at = context_.NextTicket(),
                        .mark = {context_.installation, roster_.Key(), first.ns}}};
  const auto parent_id = ParentJobOf(first);
  if (!parent_id) {
    wait_.Postpone({Cause::kInvalidPod, parent_id.error()});
    return std::nullopt;
  }
  if (!*parent_id) return draft;
  const JobId id = draft.order.mark.parent = **parent_id;
  auto standing = parent_.Look(id, std::nullopt);
  if (standing && !standing->alive) RefuseForParent(id, *standing);
  if (!standing || !standing->alive) return std::nullopt;
  draft.parent = std::move(standing->job);
  draft.order.within = draft.parent->nodes;
  draft.order.parent_end = draft.parent->end;
  for (ManagedPod* pod : pods) pod->followed = id;
  return draft;
}

std::optional<Result<Plan>> Planner::PlanFor(ManagedPod& member, const Job* parent) {
  const Pod& pod = *member.Object();
  awaits_read_ = false;
  auto lineage = LookAtLineage(pod);
  if (!lineage) return std::nullopt;
  auto device_gres = context_.placement.GresOf(pod);
  if (!device_gres) {
    AwaitDevices(member, device_gres.error());
    return std::nullopt;
  }
  const auto within = [&](const JobRequest& request) {
    return parent && !request.leaves_parent ? parent->nodes : std::vector<std::string>();
  };
  const auto gets_exact_gpus = [&](const JobRequest& request) {
    return context_.placement.GetsGpusByDra(pod, request, within(request));
  };
  const auto most_plugin_gpus = [&](const JobRequest& request) {
    return context_.placement.MostPluginGpus(pod, request, within(request));
  };
  const SlurmSettings& settings = *slurm_.Settings();
  const auto look_up = [this](const PosixName& name) {
    const auto* ids = shared_.directory.Look(roster_.Key(), name, wait_.ReadsSince());
    if (ids == nullptr) awaits_read_ = true;
    return ids == nullptr ? std::nullopt : *ids;
  };
  auto plan = PlanPlaceholder(
      context_.config, pod,
      {.kill_wait = slurm_.KillWait(),
       .guarded = slurm_.Kind() == PlaceholderKind::kAllocation || context_.config.nodes.external,
       .epilog_timeout = settings.epilog_timeout,
       .default_partition = slurm_.CertainDefaultPartition(),
       .partitions = settings.partitions,
       .sizes = &context_.sizes,
       .plugin_may_route = !settings.job_submit_plugins.empty(),
       .ns = context_.placement.FindNamespace(pod.ns),
       .slurm_user_id = settings.slurm_user_id,
       .owners = std::move(lineage->owners),
       .parent = parent,
       .now = context_.Now(),
       .begin_set_at = member.begin_set_at,
       .look_up = look_up,
       .device_gres = std::move(*device_gres),
       .gets_exact_gpus = gets_exact_gpus,
       .most_plugin_gpus = most_plugin_gpus,
       .in_gang = member.HasPeers(),
       .uses_dra = context_.placement.UsesDra(pod)});
  if (awaits_read_) return std::nullopt;
  if (!plan) return Fail(plan.error());
  plan->warnings.insert(plan->warnings.end(), lineage->warnings.begin(), lineage->warnings.end());
  member.replace_before_time_limit = plan->replace_before_time_limit;
  member.login_to_tell = plan->login_to_tell;
  if (member.replace_before_time_limit) shared_.services.Note(pod, std::nullopt);
  // They tell of a job that it cannot have until it has its limits.
  if (plan->limits.empty() || context_.config.observe) member.Warn(std::move(plan->warnings));
  if (implied_limit_refused_ && plan->request.implied_minutes) {
    plan->request.implied_minutes.reset();
    if (plan->pooling) plan->pooling->minutes.reset();
  }
  return plan;
}

bool Planner::AwaitLimits(ManagedPod& member, const Plan& plan) {
  if (plan.limits.empty() || context_.config.observe) return false;
  const PodPtr& pod = member.Object();
  member.limiter.Ask(roster_.Key(), pod, plan.limits);
  if (!member.limiter.Refusal().empty()) {
    wait_.Say(explain::CannotBeConfined(*pod, member.limiter.Refusal()));
  } else if (!wait_.HasCause() &&
             !context_.WaitUntil(roster_.Key(), member.FirstSeen() + kQuietWatchLag)) {
    wait_.Say(explain::LimitsAreBeingSet());
  }
  return true;
}

std::optional<Planner::Planned> Planner::PlanAlone(ManagedPod& pod) {
  auto draft = Begin({&pod});
  if (!draft) return std::nullopt;
  auto plan = PlanFor(pod, draft->parent ? &*draft->parent : nullptr);
  if (plan && !*plan) wait_.Postpone({Cause::kInvalidPod, plan->error()});
  if (!plan || !*plan || AwaitLimits(pod, **plan)) return std::nullopt;
  Order& order = draft->order;
  AddTo(order, pod.Object());
  order.mark.pod = pod.Object()->name;
  order.request = order.planned = (*plan)->request;
  order.mark.terms = TermsOf(order.planned);
  if (order.request.leaves_parent) order.within.clear();
  order.pooling = (*plan)->pooling;
  order.inside = (*plan)->inside;
  order.portion = Widest((*plan)->portion, ReachOf(*pod.Object(), order.request.confinement));
  order.least = NeedsOf(*pod.Object());
  return Planned{std::move(order), std::move(**plan)};
}

bool Planner::ConfirmParent(Allocation& allocation) {
  const JobId parent = allocation.Mark().parent;
  if (parent.value == 0) return true;
  const auto standing = parent_.Look(
      parent, allocation.IsDescribed() ? allocation.Identity().submitted : std::nullopt);
  if (standing && !standing->alive) allocation.Revoke(explain::ParentEnded(parent));
  return standing && standing->alive;
}

bool Planner::DropImpliedLimit(const JobRequest& request, const Hindrance& hindrance) {
  const bool is_berths = request.implied_minutes || request.cut_minutes;
  if (!is_berths || !hindrance.Is(Hindrance::Kind::kTooLong)) return false;
  implied_limit_refused_ = true;
  context_.agenda.Touch(roster_.Key());
  return true;
}

}  // namespace berth::core
