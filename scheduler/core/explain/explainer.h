#pragma once

#include <memory>
#include <string>

#include "scheduler/core/base/context.h"

namespace berth::core {

// The pods of a workload share one.
using ReasonPtr = std::shared_ptr<const Reason>;

// Counts change with each pod or node that comes, so only this many pods of a workload are told
// them.
inline constexpr std::size_t kMostPodsToldCounts = 4;

// Explaining has timers of its own, so that a write for one pod does not wake its whole gang.
struct ExplanationSchedule {
  Timers<PodUid> due;
  int waiting_pods = 0;  // Those that have a reason to show.
};

// Tells one pod why it waits: an event for each new topic, and a condition that stays up to date.
class Explainer {
 public:
  Explainer(Context& context, ExplanationSchedule& schedule)
      : context_(context), schedule_(schedule) {}

  // What the pod should be told. If that is news, its turn comes before this step ends.
  void Set(const PodUid& uid, ReasonPtr reason, const JobLinks& links);
  const ReasonPtr& Wanted() const { return reason_; }
  const JobLinks& Links() const { return links_; }

  // Records the event, if the topic is new.
  void Announce(const PodPtr& pod, const Reason& reason, JobId job);
  // Writes the condition too, unless the pod already shows it or only its details have just
  // changed.
  void Show(const PodPtr& pod, const Reason& reason, const JobLinks& links);
  // Writes it in any case.
  void Write(const PodPtr& pod, const Reason& reason, const JobLinks& links);
  void Handle(const PodExplained& event);

  // When the last write was asked for.
  Time AskedAt() const { return asked_at_; }

 private:
  bool CallsUnschedulable(const Reason& reason) const;
  bool WaitUntil(const Pod& pod, Time time);

  Context& context_;
  ExplanationSchedule& schedule_;
  ReasonPtr reason_;
  JobLinks links_;
  std::string topic_;
  Time shown_at_;
  Time asked_at_;
  Call write_;
};

}  // namespace berth::core
