#include "scheduler/core/ordering/wait.h"

namespace berth::core {

void Wait::Say(Reason reason) {
  if (!reason_ || *reason_ != reason) reason_ = std::make_shared<const Reason>(std::move(reason));
}

void Wait::Postpone(Reason reason) {
  Say(std::move(reason));
  backoff_.Fail(context_.Now(), Seconds(1), Seconds(20), std::hash<WorkloadKey>()(key_));
  reads_since_ = context_.NextTicket();
  context_.agenda.TouchAt(key_, backoff_.Until());
}

void Wait::Halt(Reason reason) {
  Say(std::move(reason));
  backoff_.Delay(Time::max());
}

void Wait::Reconsider() {
  backoff_.Interrupt();
  reads_since_ = context_.NextTicket();
}

}  // namespace berth::core
