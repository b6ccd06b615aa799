#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "scheduler/core/ordering/planner.h"

namespace berth::core {

// A node that did not fit is excluded at the next try. What a site does to a job or to a Binding it
// will do again, so those tries become rare.
inline constexpr Duration kSoonRetry{100};
inline constexpr Seconds kRareRetry{5};

// For a workload that may ask for more than its order's pods need.
class OrderSizer {
 public:
  virtual ~OrderSizer() = default;
  virtual void Enlarge(Order& order, std::vector<std::string>& excluded) = 0;
  // Slurm has rejected `asked`. Returns whether a smaller order is tried at once.
  virtual bool AskForLess(const JobRequest& asked, const Hindrance& hindrance) = 0;
  // A job has come to nothing, and the next should wait at least this long.
  virtual void NoteWaste(Duration first) = 0;
};

// Gets one job for one order: it adopts one or submits one, and backs off when that comes to
// nothing.
class JobSeeker {
 public:
  JobSeeker(SharedOrdering& shared, const Roster& roster, Wait& wait, Planner& planner,
            OrderSizer* sizer)
      : shared_(shared), roster_(roster), wait_(wait), planner_(planner), sizer_(sizer) {}

  // Whether pods wait with no job, and nothing stands in the way of a new order.
  bool MayOrder();
  // The next three in turn.
  void Seek(Order order);
  // Takes over a job that an earlier leader, or a call that got no answer, made for this workload.
  bool Adopt(Order& order);
  bool AwaitEarlierJobs(const Order& order);
  void SubmitInTurn(Order order);

  void HandleSuccess() { wait_.Clear(); }
  void HandleFailure(const Allocation& submitted, const SlurmError& error);
  void HandleEstimate(const Allocation& tested, const Job& estimate);

  // Ends a job that the pods cannot use, and tries again after a pause that begins at `first`.
  void GiveBack(Allocation& allocation, const std::string& why, Duration first);
  // The same for a grant that a site's rule would make again.
  void Refuse(Allocation& allocation, const std::string& why, Reason reason);
  // Slurm has started a job where the kubelet has no room for its pods.
  void NoteMisfit() { ++misfits_; }
  // Keeps track of the live job, if there is one, and sees to the pods once it has been revoked.
  void Follow(const Allocation& live);
  void SettleRevocation();
  // Slurm judges a job by its `prefer` alone, and refuses or holds it if no such node is left.
  // Returns whether it may be so, in which case the job goes without from now on.
  bool DropWish(const Order& order, const Hindrance& hindrance);
  // The pod has just finished, or been deleted.
  void NoteEnd(const Pod& pod);

  // What the order asks of nodes, for its pods as they are now.
  std::vector<Demand> DemandsOf(const Order& order) const;
  Feasibility Evaluate(const std::vector<Demand>& demands, const Order& order,
                       bool heed_unsettled) const;
  // The drained and down nodes that they could use, if their user may know of them.
  std::string DescribeUnavailable(const std::vector<Demand>& demands) const;

 private:
  bool AwaitEndOf(const Allocation& earlier);
  bool RefuseUnknownUser(const Order& order);
  void SayIfThrottled();
  void Submit(Order order);
  bool RetryRefusedVolumes(const Order& order, const Reason& reason);
  void Reject(const Order& order, const SlurmError& refusal, const std::string& exclusions);
  void PostponeAfterWaste(Reason reason, Duration first);
  Reason AboutRequest(Reason reason, const JobRequest& request) const;

  SharedOrdering& shared_;
  Context& context_ = shared_.deps.context;
  const SlurmView& slurm_ = shared_.deps.slurm;
  const Roster& roster_;
  Wait& wait_;
  Planner& planner_;
  OrderSizer* const sizer_;  // Mostly null.
  AllocationId ordered_;     // The one that it submitted or adopted, until that is revoked.
  AllocationId newest_orphan_;
  std::optional<Time> submitted_at_;
  Backoff waste_;  // Of the jobs that came to nothing.
  int misfits_ = 0;
  std::set<std::string> unmet_wishes_;  // Each `prefer` that Slurm has found no node for.
  std::string met_dependency_;  // Of a job that started. Slurm may since have forgotten the others.
};

// Returns true while the pods of this pod's controller are made to pause.
bool AwaitPause(SharedOrdering& shared, const ManagedPod& pod, Wait& wait);

}  // namespace berth::core
