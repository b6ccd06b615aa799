#pragma once

#include <algorithm>
#include <cstddef>

#include "bridge/model/time.h"

namespace berth::core {

// When to try again: after a delay that doubles with each failure.
class Backoff {
 public:
  // `spread` is any number that differs between callers; it keeps their retries apart.
  void Fail(Time now, Duration first, std::size_t spread = 0, Duration longest = Seconds(20)) {
    const Duration delay = std::min(first * (1 << std::min(failures_++, 16)), longest);
    until_ = now + delay + delay * static_cast<int>(spread % 32) / 64;
  }
  void Reset() { *this = Backoff(); }
  void Delay(Time until) { until_ = until; }
  // Allows a try now, but remembers the failures.
  void Interrupt() { until_ = Time(); }
  Time Until() const { return until_; }

 private:
  int failures_ = 0;
  Time until_;
};

}  // namespace berth::core
