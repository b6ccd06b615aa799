#pragma once

#include <map>
#include <unordered_map>
#include <vector>

#include "scheduler/core/allocations/deadlines.h"
#include "scheduler/core/allocations/ledger.h"
#include "scheduler/core/allocations/neighbours.h"

namespace berth::core {

// Every allocation, whether or not a workload claims it.
class Allocations {
 public:
  Allocations(Context& context, SlurmView& slurm, Nodes& nodes, SeatRulesOf rules_of)
      : deadlines(context, slurm, nodes),
        neighbours(context, slurm, nodes),
        ledger(context, slurm),
        context_(context),
        slurm_(slurm),
        nodes_(nodes),
        rules_of_(rules_of) {}

  Submission SubmissionFor(const Order& order, const Feasibility& feasible) const;
  Allocation& Submit(Order order, Feasibility feasible, Submission submission);
  // An orphan that stands for a parent job, which has no mark yet.
  Allocation& AddLoan(const Job& parent, JobMark mark);
  // Has Slurm give the queued job those settings of the revised order.
  void Amend(Allocation& queued, Order revised, SettingSet settings, const Feasibility& feasible);
  // The allocation that a bound pod's mark names. The pod has a seat on it, unless it has stopped.
  Allocation& ClaimFor(const PodPtr& pod, const PodMark& mark);

  void Handle(const JobSubmitted& event);
  void Handle(const JobTested& event);
  void Handle(const JobRead& event);
  void Handle(const JobEnded& event);
  void Handle(const JobAmended& event);
  void Handle(const NodesExcluded& event);
  void Handle(const HoldAsked& event);
  // Takes in the latest list. `first` is true of the one that a recovery begins with.
  void ObserveList(bool first);

  // Ends those of the workload that nobody needs, and reads those that are due.
  void Advance(const WorkloadKey& key, bool pods_wait);
  void TouchQueued();
  void TouchThoseOn(const std::set<std::string>& nodes);
  // Lifts Berth's drains from nodes on which no pod is without a job.
  void LiftDrains();

  Allocation* Find(AllocationId id);
  // With the orphans that only their tag ties to this workload, and perhaps to others too.
  std::vector<Allocation*> Of(const WorkloadKey& key);
  std::vector<Allocation*> Orphans();
  // Whether the answer to a submission that is in flight may turn out to name this orphan.
  bool MayBeSubmitting(const Allocation& orphan) const;
  std::vector<WorkloadKey> Keys() const;
  // Whether any job may be one that takes any pod.
  bool AnyMayTakeAnyPod() const;
  int CountUnendedOrphans() const;
  // Those whose GPUs a device plugin chose, and that the last list showed a native GPU job beside.
  int CountGpuPodsAtRisk() const { return gpu_pods_at_risk_; }
  int Count() const { return static_cast<int>(all_.size()); }
  // What each tenant has used since this was last called.
  std::map<Tenant, Use> CloseLedger();

  const Deadlines deadlines;
  Neighbours neighbours;
  Ledger ledger;

 private:
  template <typename Key>
  using Index = std::unordered_map<Key, std::vector<Allocation*>>;

  Allocation& Add(AllocationState state, JobMark mark);
  void Erase(const Allocation& allocation);
  std::vector<Allocation*> WithJob(JobId id);
  std::vector<Allocation*> WithKey(const WorkloadKey& key);
  void DiscoverOrphans(bool inherited);
  void NoteNativeGpus();
  void WarnOfGpuRivals();
  bool HasUnheldSeat(const IdleDrain& drain) const;

  Context& context_;
  SlurmView& slurm_;
  Nodes& nodes_;
  const SeatRulesOf rules_of_;
  AllocationId last_id_;
  int gpu_pods_at_risk_ = 0;
  std::map<AllocationId, Allocation> all_;
  Index<WorkloadKey> by_key_;
  Index<JobId> by_job_;
  std::map<JobId, Ticket> just_ended_;  // Lists from before the ticket still show these as running.
  std::map<AllocationId, std::uint32_t> submitting_;  // With the tag of each.
};

}  // namespace berth::core
