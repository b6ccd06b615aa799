#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>

#include "bridge/model/time.h"

namespace berth::core {

// When to try again: after a delay that doubles with each failure.
class Backoff {
 public:
  // `spread` is any number that differs between callers; it keeps their retries apart.
  void Fail(Time now, Duration first, Duration longest, std::size_t spread = 0) {
    const Duration delay = std::min(first * (1 << std::min(failures_++, 16)), longest);
    until_ = now + delay + delay * static_cast<int>(spread % 32) / 64;
  }
  void Delay(Time until) { until_ = until; }
  // Keeps the delay that is running, but starts the doubling anew.
  void ForgetFailures() { failures_ = 0; }
  // Allows a try now, but remembers the failures.
  void Interrupt() { until_ = Time(); }
  Time Until() const { return until_; }
  int Failures() const { return failures_; }

 private:
  int failures_ = 0;
  Time until_;
};

// One kind of request to the world: at most one in flight, with a pause after each failure.
class Call {
 public:
  bool InFlight() const { return in_flight_; }
  Time NotBefore() const { return backoff_.Until(); }
  int Failures() const { return backoff_.Failures(); }

  void Begin() { in_flight_ = true; }
  void Succeed() { *this = Call(); }
  void Fail(Time now, Duration first, Duration longest, std::size_t spread = 0) {
    in_flight_ = false;
    backoff_.Fail(now, first, longest, spread);
  }
  void Delay(Time until) { backoff_.Delay(until); }
  void AllowAtOnce() { backoff_ = Backoff(); }

  // Returns whether the words are new since the last success, and so worth telling.
  bool RememberRefusal(const std::string& words) {
    const auto hash = static_cast<std::uint32_t>(std::hash<std::string>()(words));
    return std::exchange(refusal_hash_, hash) != hash;
  }

 private:
  // Each pod has about ten of these, so it is kept small.
  bool in_flight_ = false;
  std::uint32_t refusal_hash_ = 0;
  Backoff backoff_;
};

}  // namespace berth::core
