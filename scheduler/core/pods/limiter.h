#pragma once

#include <string>
#include <vector>

#include "scheduler/core/base/context.h"

namespace berth::core {

// One pod's limits. The webhook sets them as a rule, and this does for a pod that it has missed.
class Limiter {
 public:
  explicit Limiter(Context& context) : context_(context) {}

  // `key` is reconciled when there is an answer, and when it is time to try again.
  void Ask(const WorkloadKey& key, const PodPtr& pod, std::vector<NewLimit> limits);
  void Handle(const PodLimited& event);
  // Kubernetes' words, if it has refused the last try.
  const std::string& Refusal() const { return refusal_; }

  // Notes in the mark which of the pod's limits are Berth's.
  void Describe(const Pod& pod, PodMark& mark) const;

 private:
  Context& context_;
  Call write_;
  std::string refusal_;
  std::vector<NewLimit> asked_;
};

// Tells a bound pod if a container has just been killed at a limit of Berth's.
void ReportMemoryKill(Context& context, const Pod& before, const PodPtr& after);

}  // namespace berth::core
