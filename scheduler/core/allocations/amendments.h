#pragma once

#include <memory>
#include <string>

#include "bridge/policy/amendable.h"
#include "scheduler/core/allocations/order.h"
#include "scheduler/core/base/context.h"

namespace berth::core {

// The changes to a job that waits in Slurm's queue, one at a time.
class Amendments {
 public:
  explicit Amendments(Context& context) : context_(context) {}

  bool InFlight() const { return call_.InFlight(); }
  // Whether Begin may be called now; if not, the workload is reconciled when it may.
  bool TryPrepare(const WorkloadKey& key) { return context_.MayBegin(key, call_); }
  void AllowAtOnce() { call_.AllowAtOnce(); }
  // `revised` is what the job's order will be if Slurm agrees.
  void Begin(Order revised, AmendJob action);
  // Returns the revised order if it has.
  std::unique_ptr<Order> Handle(const JobAmended& event);

  // Those that a change which failed may have altered all the same.
  const SettingSet& InDoubt() const { return in_doubt_; }
  // Slurm's words, if it refused the last change.
  const std::string& Refusal() const { return refusal_; }

 private:
  Context& context_;
  Call call_;
  std::unique_ptr<Order> revised_;
  SettingSet in_doubt_;
  std::string refusal_;
};

}  // namespace berth::core
