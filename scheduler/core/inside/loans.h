#pragma once

#include <map>
#include <optional>
#include <string>

#include "scheduler/core/ordering/shared_jobs.h"
#include "scheduler/core/ordering/shared_ordering.h"

namespace berth::core {

// Sends a sandbox into its parent's allocation if it can be there, and offers any other pod to the
// next way of sharing a job.
class Loans final : public SharedJobs {
 public:
  // What a pod that has been sent there needs. An edit takes it away, and the pod goes home.
  struct Guest {
    JobRequest request;
    Portion portion;
    JobId parent;
    Time since;
    ReasonPtr reason;
  };
  // Of writing one loan's marks.
  struct Marking {
    Call call;
    std::string refusal;
  };

  Loans(SharedOrdering& shared, SharedJobs& next) : shared_(shared), next_(next) {}

  bool Take(ManagedPod& pod, Order& order, Wait& wait) override;
  void Forget(const PodUid& uid) override;
  Guest* Find(const PodUid& uid);

  Marking& MarkingOf(const WorkloadKey& loan) { return markings_[loan]; }
  void ForgetMarking(const WorkloadKey& loan);
  void Handle(const LoanMarked& event);

 private:
  std::string FindObstacle(const Pod& pod, const Job& parent) const;

  SharedOrdering& shared_;
  const Dependencies& deps_ = shared_.deps;
  Context& context_ = deps_.context;
  SharedJobs& next_;
  std::map<PodUid, Guest> guests_;
  std::map<WorkloadKey, Marking> markings_;
};

}  // namespace berth::core
