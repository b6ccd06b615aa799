#pragma once

#include <memory>
#include <optional>
#include <string>

#include "scheduler/core/pods/dependencies.h"
#include "scheduler/core/pods/preparation.h"

namespace berth::core {

class ManagedPod;

// Whether the pod may have that seat. With a `part`, it has only so much of what the job has there.
Fit CheckSeat(const Placement& placement, const Pod& pod, const Allocation& allocation,
              const std::string& slurm_node, const JobRequest& request,
              const std::optional<Part>& part);

// Takes one pod from a seat to a node.
class Binder {
 public:
  Binder(const Dependencies& deps, ManagedPod& pod) : deps_(deps), pod_(pod) {}

  // Checks the pod against the node and, unless that is hopeless, reserves the seat and prepares
  // its volumes and claims.
  Fit Prepare(Allocation& allocation, const std::string& slurm_node, const JobRequest& request,
              const std::optional<Part>& part = std::nullopt);
  // Takes back what was prepared for a seat that the pod no longer has, whichever leader did that.
  // `may_return`: a job may yet give it the same node.
  void UndoPreparation(bool may_return);
  // If this is false, the pod's workload is reconciled when it may be true.
  bool AwaitTurn();
  // `limit` is a time limit of the pod's own, which its job does not enforce.
  void Bind(Allocation& allocation, std::optional<Duration> limit = std::nullopt,
            std::optional<PlaceInGang> place = std::nullopt);
  // An earlier leader may have sent a Binding for that job, and it may yet land.
  void Doubt(Allocation& allocation);

  void Handle(const VolumesPrepared& event);
  void Handle(const DevicesPrepared& event);
  void Handle(const BindAnswered& event);

  // The last Binding names a version of the pod that has passed, so it can never land.
  bool IsOutdated() const;
  // The API server would have given up on it by then.
  bool HasExpiredBy(Time time) const;
  // Why the last Binding to that allocation failed, if one did.
  const Reason* FailureOn(const Allocation& allocation) const;
  // The same, if that was somebody's decision and not a lost call.
  const Reason* ObjectionOn(const Allocation& allocation) const;

 private:
  struct Failure {
    AllocationId allocation;
    Reason reason;
    bool is_objection = false;
  };

  bool IsPinnedOn(const std::string& node) const;
  Preparation& Preparing();

  const Dependencies& deps_;
  Context& context_ = deps_.context;
  ManagedPod& pod_;
  std::unique_ptr<Preparation> preparation_;      // Most pods need none.
  bool awaits_devices_ = false;                   // Its seat has been promised none so far.
  Confinement confinement_ = Confinement::kNone;  // Of the seat that was last prepared.
  Call bind_;
  std::uint64_t offered_version_ = 0;  // The one that the last Binding named.
  Time doubted_since_ = context_.Now();
  std::unique_ptr<Failure> failure_;
};

}  // namespace berth::core
