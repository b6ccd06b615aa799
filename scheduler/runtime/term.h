#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "bridge/model/ids.h"
#include "bridge/protocol/hold_path.h"
#include "scheduler/core/base/actions.h"
#include "scheduler/runtime/term_resources.h"

namespace berth::runtime {

// One spell as leader: a core, and the threads that feed it and carry out its actions. It starts
// from nothing, so a lost lease or an edited configuration is the same as a restart.
class Term {
 public:
  static std::unique_ptr<Term> Start(TermResources resources);
  // Returns once no call of this term is in flight. Pods and jobs are left as they are.
  virtual ~Term() = default;

  virtual bool Recovered() const = 0;
  // `answer` is called on another thread, or never if the term ends first. False: too many wait.
  using HoldAnswer = std::function<void(const core::AnswerHold&)>;
  virtual bool AskHold(HoldPath path, HoldQuery query, HoldAnswer answer) = 0;
};

}  // namespace berth::runtime
