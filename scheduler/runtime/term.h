#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "bridge/model/ids.h"
#include "scheduler/runtime/context.h"

namespace berth::runtime {

// One spell as leader: a core, and the threads that feed it and carry out its actions. It starts
// from nothing, so a lost lease or an edited configuration is the same as a restart.
class Term {
 public:
  static std::unique_ptr<Term> Start(Context context);
  // Returns once no call of this term is in flight. Pods and jobs are left as they are.
  virtual ~Term() = default;

  virtual bool Recovered() const = 0;
  // `answer` is called on another thread, or never if the term ends first. False: too many wait.
  virtual bool AskHold(WorkloadKey key, JobId id, std::string started_on,
                       std::function<void(bool released)> answer) = 0;
};

}  // namespace berth::runtime
