#include "scheduler/core/allocations/allocations.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "bridge/model/hostlist.h"
#include "bridge/protocol/loan.h"
#include "scheduler/core/allocations/holds.h"
#include "scheduler/core/allocations/upkeep.h"

namespace berth::core {
namespace {

template <typename Index>
void Unindex(Index& index, const typename Index::key_type& key, const Allocation* allocation) {
  const auto entry = index.find(key);
  if (entry == index.end()) return;
  std::erase(entry->second, allocation);
  if (entry->second.empty()) index.erase(entry);
}

template <typename Index>
const std::vector<Allocation*>& LookUp(const Index& index, const typename Index::key_type& key) {
  static const auto* const none = new std::vector<Allocation*>();
  const auto entry = index.find(key);
  return entry == index.end() ? *none : entry->second;
}

}  // namespace

Allocation& Allocations::Add(AllocationState state, JobMark mark) {
  const AllocationId id{++last_id_.value};
  context_.agenda.Touch(mark.key);
  Allocation& added =
      all_.try_emplace(id, context_, slurm_, nodes_, rules_of_, id, state, std::move(mark))
          .first->second;
  by_key_[added.Key()].push_back(&added);
  return added;
}

void Allocations::Erase(const Allocation& allocation) {
  const AllocationId id = allocation.Id();
  if (allocation.JobNumber().value != 0)
    just_ended_[allocation.JobNumber()] = context_.NextTicket();
  // Any workload with its tag may have been waiting for it to go.
  if (allocation.Key().value.empty()) context_.agenda.TouchEverything();
  Unindex(by_key_, allocation.Key(), &allocation);
  Unindex(by_job_, allocation.JobNumber(), &allocation);
  neighbours.Forget(allocation);
  ledger.Follow(allocation);
  all_.erase(id);
}

Submission Allocations::SubmissionFor(const Order& order, const Feasibility& feasible) const {
  const std::string occasion =
      fmt::format("{} {}", context_.Now().time_since_epoch().count(), last_id_.value);
  const WorkloadKey& key = order.mark.key;
  const std::string nonce = context_.hold_key.NonceFor(key, occasion);
  const bool external = order.request.external;
  const PlaceholderKind holder = external ? PlaceholderKind::kAllocation : slurm_.Kind();
  const auto describe = [&](const JobRequest& request, const std::vector<std::string>& excluded) {
    return Submission{
        .request = request,
        .kind = order.components.empty() || external ? holder : PlaceholderKind::kBatch,
        .comment = MarkComment(request.comment, order.mark),
        .tag = TagOf(context_.installation, key),
        .excluded = FormatHostList(excluded),
        .environment = HoldVariablesOf(context_, *slurm_.Settings(), key, nonce, holder),
        .nonce = nonce};
  };
  Submission submission = describe(order.Components().front().request, feasible.excluded);
  for (std::size_t offset = 1; offset < order.components.size(); ++offset) {
    submission.further.push_back(
        describe(order.components[offset].request, feasible.ExcludedFor(offset)));
    // The gang needs them once, and Slurm lets only the leader ask.
    submission.further.back().request.licenses.clear();
  }
  return submission;
}

Allocation& Allocations::Submit(Order order, Feasibility feasible, Submission submission) {
  Allocation& allocation = Add(AllocationState::kSubmitting, order.mark);
  submitting_[allocation.Id()] = submission.tag;
  allocation.Submit(std::move(order), std::move(feasible), std::move(submission));
  return allocation;
}

Allocation& Allocations::AddLoan(const Job& parent, JobMark mark) {
  Allocation& loan = Add(AllocationState::kUnclaimed, std::move(mark));
  loan.Discover(parent, /*inherited=*/false);
  by_job_[parent.id].push_back(&loan);
  return loan;
}

void Allocations::Amend(Allocation& queued, Order revised, SettingSet settings,
                        const Feasibility& feasible) {
  if (revised.mark.terms != queued.Mark().terms) settings.insert(names::Setting::kComment);
  Submission leader = SubmissionFor(revised, feasible);
  std::vector<Submission> components = std::exchange(leader.further, {});
  components.insert(components.begin(), std::move(leader));
  AmendJob action{queued.Id(), queued.Identity()};
  for (const Submission& component : components) {
    const JobRequest& request = component.request;
    SettingSet own = settings;
    // Such a one was edited for another component.
    std::erase_if(own, [&](names::Setting it) { return !CanAmendTo(it, request); });
    action.amendments.push_back(
        {component, std::move(own),
         request.Minutes().value_or(slurm_.DefaultMinutesIn(request.partition))});
  }
  queued.amendments.Begin(std::move(revised), std::move(action));
}

Allocation& Allocations::ClaimFor(const PodPtr& pod, const PodMark& mark) {
  // Slurm may have given the id to several jobs of this workload. The pod's seat tells which.
  Allocation* named = nullptr;
  for (Allocation* candidate : Of(mark.key)) {
    if (candidate->JobNumber() != mark.job) continue;
    if (named != nullptr && named->seats.Find(pod->uid) != nullptr) continue;
    const auto& submitted = candidate->Identity().submitted;
    const bool another = mark.submitted && submitted && mark.submitted != submitted &&
                         !candidate->Record().requeued && !candidate->seats.Find(pod->uid);
    if (!another) named = candidate;
  }
  if (named == nullptr) {
    named = &Add(AllocationState::kUnconfirmed,
                 {.installation = context_.installation, .key = mark.key});
    by_job_[mark.job].push_back(named);
  } else if (named->Key() != mark.key && named->Is(AllocationState::kUnclaimed)) {
    Unindex(by_key_, named->Key(), named);
    by_key_[mark.key].push_back(named);
    named->seats.FreeDoubtsOfOthers(mark.key);
    context_.agenda.TouchEverything();
  }
  named->ClaimFor(pod, mark);
  neighbours.Note(*named);
  return *named;
}

void Allocations::Handle(const JobSubmitted& event) {
  submitting_.erase(event.allocation);
  Allocation& allocation = all_.at(event.allocation);
  if (event.job) {
    // A list may have shown the job before the answer came.
    for (Allocation* twin : WithJob(event.job->id)) {
      const bool same = twin->Is(AllocationState::kUnclaimed) && !twin->IsInherited();
      if (same) twin->Forget();
    }
    by_job_[event.job->id].push_back(&allocation);
  }
  allocation.Handle(event);
}

void Allocations::Handle(const JobTested& event) {
  submitting_.erase(event.allocation);
  all_.at(event.allocation).Forget();
}

void Allocations::Handle(const JobRead& event) {
  if (Allocation* allocation = Find(event.asked.allocation)) allocation->Handle(event);
}

void Allocations::Handle(const JobEnded& event) { all_.at(event.allocation).Handle(event); }

void Allocations::Handle(const JobAmended& event) {
  if (Allocation* allocation = Find(event.allocation)) allocation->Handle(event);
}

void Allocations::Handle(const NodesExcluded& event) {
  Allocation* allocation = Find(event.asked.allocation);
  if (allocation == nullptr) return;
  if (const auto refusal = allocation->exclusions.Handle(event)) {
    allocation->ReportRefusal("change the excluded nodes of", *refusal);
  }
  context_.agenda.Touch(allocation->Key());
}

void Allocations::Handle(const HoldAsked& event) {
  if (!slurm_.RecoveredAt()) return context_.Ask(AnswerHold{event.request});
  context_.Ask(event.query.started_on.empty() ? AnswerGuard(context_, event, Of(event.key))
                                              : AnswerScript(context_, event, Of(event.key)));
}

std::map<Tenant, Use> Allocations::CloseLedger() {
  for (const auto& [id, allocation] : all_) {
    ledger.Follow(allocation);
    const SeatRules rules = allocation.Rules();
    if (!rules.takes_any_pod || rules.is_loan || !allocation.Is(AllocationState::kReady)) continue;
    const Job& job = allocation.Record();
    Use& use = ledger.Of({allocation.Namespace(), job.partition, job.account});
    const Portion seated = allocation.seats.Load();
    Portion held = Portion::Of(job.per_node);
    if (job.per_node.memory_mib == 0) held.bytes = seated.bytes;
    use.pool_held = use.pool_held + held;
    use.pool_seated = use.pool_seated + seated;
  }
  return ledger.Close();
}

void Allocations::ObserveList(bool first) {
  std::erase_if(just_ended_, [&](const auto& entry) { return entry.second < slurm_.ListTicket(); });
  for (auto& [id, allocation] : all_) {
    allocation.ObserveList();
    if (first) neighbours.Note(allocation);
  }
  DiscoverOrphans(first);
  NoteNativeGpus();
  WarnOfGpuRivals();
}

void Allocations::DiscoverOrphans(bool inherited) {
  for (const Job& listed : slurm_.Jobs()) {
    if (listed.offset > 0) continue;
    const Job& job = listed.leader.value == 0 ? listed : *slurm_.ListedWhole(listed.id);
    if ((job.Ended() && !inherited) || just_ended_.contains(job.id)) continue;
    const auto stands_for_it = [&](const Allocation* it) { return IsSameJob(it->Identity(), job); };
    if (std::ranges::any_of(LookUp(by_job_, job.id), stands_for_it)) continue;
    if (!context_.own_jobs.Include(job)) continue;
    // With the comment gone, its pods may have had the longest grace period that Berth allows.
    const JobMark unknown{.installation = context_.installation,
                          .grace_period = slurm_.LongestStop()};
    Allocation& orphan =
        Add(AllocationState::kUnclaimed, context_.own_jobs.MarkOf(job).value_or(unknown));
    orphan.Discover(job, inherited);
    neighbours.Note(orphan);
    by_job_[job.id].push_back(&orphan);
  }
}

void Allocations::NoteNativeGpus() {
  std::vector<NativeGpus> holdings;
  for (const Job& job : slurm_.Jobs()) {
    const bool holds = job.Ended() ? job.completing : job.state != JobState::kPending;
    if (!holds || (job.per_node.gpus == 0 && !job.shares_gpus)) continue;
    // Only a placeholder that Berth really has counts as one: anybody can forge a mark.
    const auto is_claimed = [&](const Allocation* allocation) {
      if (allocation->Rules().is_loan) return false;
      if (!allocation->Is(AllocationState::kUnclaimed)) return !allocation->IsOver();
      return MayBeSubmitting(*allocation);
    };
    const JobId known_as = job.leader.value != 0 ? job.leader : job.id;
    if (std::ranges::any_of(WithJob(known_as), is_claimed)) continue;
    const bool has_ended = job.Ended() || just_ended_.contains(known_as);
    if (has_ended && context_.own_jobs.Include(job) &&
        !IsLoan(context_.own_jobs.MarkOf(job).value_or(JobMark()).key)) {
      continue;
    }
    for (const std::string& node : job.nodes) {
      holdings.push_back({node, job.user_id, job.per_node.gpus, job.id});
    }
  }
  context_.placement.SetNativeGpus(std::move(holdings));
}

void Allocations::WarnOfGpuRivals() {
  gpu_pods_at_risk_ = 0;
  for (auto& [id, allocation] : all_) {
    if (allocation.Record().per_node.gpus == 0) continue;
    for (const auto& [uid, seat] : allocation.seats.All()) {
      if (!seat.pod || !seat.MayRun()) continue;
      const auto rival = context_.placement.FindGpuRival(*seat.pod, seat.slurm_node);
      if (!rival || allocation.HasJob(*rival)) continue;
      ++gpu_pods_at_risk_;
      if (!allocation.seats.NoteGpuRival(uid, *rival)) continue;
      allocation.Log("native job took GPUs beside pod",
                     {{"pod", seat.pod->FullName()}, {"native_job", std::to_string(rival->value)}},
                     LogLevel::kWarning);
      context_.Warn(
          seat.pod, "SlurmGpuConflict",
          fmt::format("Slurm job {} has GPUs on {} too. The device plugin and Slurm choose "
                      "independently, so both may be using the same GPU. A DRA driver, or "
                      "exclusive: none, prevents this",
                      rival->value, seat.slurm_node));
    }
  }
}

void Allocations::Advance(const WorkloadKey& key, bool pods_wait) {
  for (Allocation* allocation : WithKey(key)) {
    neighbours.Note(*allocation);
    WarnOfComingEnd(context_, deadlines, *allocation);
    AdvanceUnseenSeats(context_, deadlines, *allocation);
    allocation->AdvanceEnding(pods_wait);
    allocation->AdvanceRead();
    if (allocation->Is(AllocationState::kEnded) && allocation->seats.All().empty()) {
      Erase(*allocation);
    }
  }
}

bool Allocations::HasUnheldSeat(const IdleDrain& drain) const {
  for (const auto& [id, allocation] : all_) {
    const bool holds = allocation.Is(AllocationState::kReady, AllocationState::kUnclaimed) &&
                       allocation.Record().state == JobState::kRunning && !allocation.IsOver();
    const bool named = allocation.HasJob(drain.job);
    for (const auto& [uid, seat] : allocation.seats.All()) {
      const bool there = seat.slurm_node == drain.node || (named && seat.slurm_node.empty());
      if (there && seat.MayRun() && (!holds || (named && !seat.pod))) return true;
    }
  }
  return false;
}

void Allocations::TouchQueued() {
  for (const auto& [id, allocation] : all_) {
    if (allocation.Is(AllocationState::kQueued)) context_.agenda.Touch(allocation.Key());
  }
}

void Allocations::TouchThoseOn(const std::set<std::string>& nodes) {
  if (nodes.empty()) return;
  const auto is_one = [&](const std::string& node) { return nodes.contains(node); };
  for (const auto& [id, allocation] : all_) {
    if (allocation.IsLive() && std::ranges::any_of(allocation.Record().nodes, is_one))
      context_.agenda.Touch(allocation.Key());
  }
}

void Allocations::LiftDrains() {
  for (const IdleDrain& drain : nodes_.IdleDrains()) {
    if (!HasUnheldSeat(drain)) nodes_.Lift(drain.node);
  }
}

Allocation* Allocations::Find(AllocationId id) {
  const auto found = all_.find(id);
  return found == all_.end() ? nullptr : &found->second;
}

std::vector<Allocation*> Allocations::WithJob(JobId id) { return LookUp(by_job_, id); }

std::vector<Allocation*> Allocations::WithKey(const WorkloadKey& key) {
  return LookUp(by_key_, key);
}

std::vector<Allocation*> Allocations::Of(const WorkloadKey& key) {
  std::vector<Allocation*> found = WithKey(key);
  const WorkloadKey no_key;
  const std::vector<Allocation*>& keyless = LookUp(by_key_, no_key);
  if (keyless.empty() || key.value.empty()) return found;
  const std::uint32_t tag = TagOf(context_.installation, key);
  std::ranges::copy_if(keyless, std::back_inserter(found),
                       [&](const Allocation* orphan) { return orphan->Record().tag == tag; });
  return found;
}

std::vector<Allocation*> Allocations::Orphans() {
  std::vector<Allocation*> orphans;
  for (auto& [id, allocation] : all_) {
    if (allocation.Is(AllocationState::kUnclaimed)) orphans.push_back(&allocation);
  }
  return orphans;
}

bool Allocations::MayBeSubmitting(const Allocation& orphan) const {
  return std::ranges::any_of(submitting_, [&](const auto& entry) {
    return entry.second == orphan.Record().tag || all_.at(entry.first).Key() == orphan.Key();
  });
}

std::vector<WorkloadKey> Allocations::Keys() const {
  std::vector<WorkloadKey> keys;
  for (const auto& [key, allocations] : by_key_) keys.push_back(key);
  return keys;
}

bool Allocations::AnyMayTakeAnyPod() const {
  return std::ranges::any_of(all_, [](const auto& entry) {
    return entry.second.Key().value.empty() || entry.second.Rules().takes_any_pod;
  });
}

int Allocations::CountUnendedOrphans() const {
  return static_cast<int>(std::ranges::count_if(all_, [](const auto& entry) {
    return entry.second.Is(AllocationState::kUnclaimed) && !entry.second.IsOver();
  }));
}

}  // namespace berth::core
