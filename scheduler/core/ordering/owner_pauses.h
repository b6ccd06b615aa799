#pragma once

#include <map>

#include "scheduler/core/base/context.h"

namespace berth::core {

// A controller replaces a pod at once, so one whose pods end as they start would make jobs as fast
// as Slurm takes them. Its pods get a pause that doubles, as a crashing container does.
class OwnerPauses {
 public:
  struct Pause {
    Time until;
    Reason reason;
  };

  explicit OwnerPauses(Context& context) : context_(context) {}

  // The pod has finished or been deleted, this long after its job was submitted.
  void NoteEnd(const Pod& pod, Duration life);
  std::optional<Pause> PauseFor(const Pod& pod) const;
  void ForgetUnused();

 private:
  struct Streak {
    int short_lives = 0;
    Backoff backoff;
    Time last;
  };

  Context& context_;
  std::map<std::string, Streak> streaks_;  // By the controller's kind and name.
};

}  // namespace berth::core
