#pragma once

#include <string>

#include "scheduler/core/base/context.h"

namespace berth::core {

// Tells one pod why it waits: an event for each new topic, and a condition that stays up to date.
class Explainer {
 public:
  Explainer(Context& context, const WorkloadKey& key) : context_(context), key_(key) {}

  void Announce(const PodPtr& pod, const Reason& reason, JobId job);
  // Writes the condition, unless the pod already shows it or only its details have just changed.
  void Show(const PodPtr& pod, const Reason& reason, const Ties& ties);
  // Writes it in any case.
  void Write(const PodPtr& pod, const Reason& reason, const Ties& ties);
  void Handle(const PodExplained& event);

  // When the last write was asked for.
  Time AskedAt() const { return asked_at_; }

 private:
  bool CallsUnschedulable(const Reason& reason) const;

  Context& context_;
  const WorkloadKey& key_;
  std::string topic_;
  Time shown_at_;
  Time asked_at_;
  Call write_;
};

}  // namespace berth::core
