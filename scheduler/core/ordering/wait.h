#pragma once

#include <optional>

#include "scheduler/core/explain/explainer.h"

namespace berth::core {

// Why a workload's pods wait, and when it may next try for a job.
class Wait {
 public:
  Wait(Context& context, const WorkloadKey& key) : context_(context), key_(key) {}

  void Say(Reason reason);
  void Clear() { reason_.reset(); }
  // The same, with a pause before the next try that doubles each time.
  void Postpone(Reason reason);
  void PostponeUntil(Time time) { backoff_.Delay(time); }
  // Trying again would only do the same, so nothing is tried until Reconsider.
  void Halt(Reason reason);
  // Something that the request depends on has changed.
  void Reconsider();
  void AllowAtOnce() { backoff_.Interrupt(); }
  void ForgetFailures() { backoff_.ForgetFailures(); }

  // Returns true until the next try is due, and has the workload reconciled then.
  bool AwaitNextTry() { return context_.WaitUntil(key_, backoff_.Until()); }
  bool IsPostponed() const { return backoff_.Until() > context_.Now(); }
  // Reads of owners and users from before this are too old.
  Ticket ReadsSince() const { return reads_since_; }

  // Decisions go by these three.
  bool HasCause() const { return reason_ != nullptr; }
  template <typename... Causes>
  bool IsFor(Causes... causes) const {
    return reason_ && ((reason_->cause == causes) || ...);
  }
  bool IsFutile() const { return reason_ && !WaitingHelps(*reason_); }
  // This is only for the pods to be told.
  const ReasonPtr& Words() const { return reason_; }

 private:
  Context& context_;
  const WorkloadKey& key_;
  ReasonPtr reason_;
  Backoff backoff_;
  Ticket reads_since_ = context_.NextTicket();
};

}  // namespace berth::core
