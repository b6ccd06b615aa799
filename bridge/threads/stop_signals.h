#pragma once

#include <csignal>

#include "bridge/model/time.h"

namespace berth {

// SIGTERM and SIGINT, for a main loop to wait on.
class StopSignals {
 public:
  // Must be made before any thread is, so that none of them receives a signal.
  StopSignals() {
    sigemptyset(&signals_);
    sigaddset(&signals_, SIGTERM);
    sigaddset(&signals_, SIGINT);
    pthread_sigmask(SIG_BLOCK, &signals_, nullptr);
    std::signal(SIGPIPE, SIG_IGN);
  }

  bool ArriveWithin(Duration time) const {
    const timespec timeout{time.count() / 1000, time.count() % 1000 * 1'000'000};
    return sigtimedwait(&signals_, nullptr, &timeout) >= 0;
  }

 private:
  sigset_t signals_{};
};

}  // namespace berth
