#pragma once

#include <fmt/format.h>

#include <functional>
#include <iterator>
#include <map>
#include <random>
#include <stdexcept>
#include <string>

#include "bridge/model/time.h"

namespace berth::sim {

struct BrokenPromise : std::runtime_error {
  BrokenPromise(int promise, const std::string& how)
      : std::runtime_error(fmt::format("promise {}: {}", promise, how)) {}
  BrokenPromise(std::string_view check, const std::string& how)
      : std::runtime_error(fmt::format("{}: {}", check, how)) {}
};

// Simulated time, and the one source of chance. The same seed gives the same run.
class Timeline {
 public:
  Timeline(std::uint64_t seed, bool trace) : random_(seed), trace_(trace) {}

  Time Now() const { return now_; }
  // As Slurm and Kubernetes keep their times.
  Time ThisSecond() const { return std::chrono::floor<Seconds>(now_); }
  void After(Duration delay, std::function<void()> work) {
    agenda_.emplace(now_ + std::max(delay, Duration(0)), std::move(work));
  }
  void RunNext() {
    const auto next = agenda_.extract(agenda_.begin());
    now_ = next.key();
    next.mapped()();
  }

  // The standard's distributions differ between libraries, so a seed would not replay elsewhere.
  int Between(int low, int high) { return low + static_cast<int>(random_() % (high - low + 1)); }
  bool Percent(int chance) { return Between(0, 99) < chance; }
  Duration UpTo(Duration longest) {
    return Duration(Between(0, static_cast<int>(longest.count())));
  }
  template <typename Range>
  auto& OneOf(Range& range) {
    return *std::next(range.begin(), Between(0, static_cast<int>(range.size()) - 1));
  }

  bool Tracing() const { return trace_; }
  template <typename... Arguments>
  void Trace(fmt::format_string<Arguments...> format, Arguments&&... arguments) const {
    if (!trace_) return;
    fmt::print("{:9.3f} {}\n", static_cast<double>((now_ - kStart).count()) / 1000,
               fmt::format(format, std::forward<Arguments>(arguments)...));
  }

 private:
  static constexpr Time kStart{Seconds(1'800'000'000)};

  std::mt19937_64 random_;
  const bool trace_;
  Time now_ = kStart;
  std::multimap<Time, std::function<void()>> agenda_;
};

}  // namespace berth::sim
