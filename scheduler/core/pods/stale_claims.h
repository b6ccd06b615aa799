#pragma once

#include <map>

#include "scheduler/core/base/context.h"
#include "scheduler/core/base/timers.h"

namespace berth::core {

// Has Kubernetes free the claims that were made for a request in `limits`, once their pods are
// done. The claim controller of 1.34 does not watch such pods, so one that has finished, or whose
// claim was deleted before it, would keep its devices. The controller itself checks that the pod is
// done.
class StaleClaims {
 public:
  explicit StaleClaims(Context& context) : context_(context) {}

  void Observe(const ResourceClaim& claim);
  void Forget(const std::string& full_name);
  // The pod has finished or is gone.
  void NoteEnd(const PodUid& pod);

  // Call it only once every pod has been seen.
  void Advance();
  std::optional<Time> NextDue() const { return due_.Next(); }

 private:
  struct Watched {
    NudgeClaim nudge;
    PodUid owner;
    Backoff pause;
  };

  void LookLater(const std::string& full_name);

  Context& context_;
  std::map<std::string, Watched> claims_;  // By full name.
  Timers<std::string> due_;
};

}  // namespace berth::core
