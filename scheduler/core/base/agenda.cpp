#include "scheduler/core/base/agenda.h"

#include <algorithm>

namespace berth::core {
namespace {

constexpr std::size_t kBatchOfRound = 50;
constexpr Duration kBetweenBatches{20};
constexpr Duration kBetweenRounds{100};

}  // namespace

void Agenda::Touch(const WorkloadKey& key) {
  if (touched_.empty() || touched_.back() != key) touched_.push_back(key);
}

void Agenda::Advance(Time now, std::uint64_t placement_generation) {
  while (const auto key = timers_.TakeDue(now)) Touch(*key);
  AdvanceRound(now, placement_generation);
}

void Agenda::AdvanceRound(Time now, std::uint64_t placement_generation) {
  if (now < round_due_) return;
  if (round_.empty()) {
    if (placement_waiters_.empty() || round_generation_ == placement_generation) return;
    round_generation_ = placement_generation;
    round_.assign(placement_waiters_.begin(), placement_waiters_.end());
    round_began_ = now;
  }
  for (std::size_t done = 0; done < kBatchOfRound && !round_.empty(); ++done) {
    Touch(round_.back());
    round_.pop_back();
  }
  // A long backlog rests as long as its round took, so that it never crowds out new pods.
  round_due_ =
      now + (round_.empty() ? std::max(kBetweenRounds, now - round_began_) : kBetweenBatches);
}

std::optional<WorkloadKey> Agenda::TakeNext() {
  if (touched_.empty()) return std::nullopt;
  WorkloadKey key = std::move(touched_.front());
  touched_.pop_front();
  timers_.Cancel(key);
  placement_waiters_.erase(key);
  return key;
}

std::optional<Time> Agenda::NextDue(std::uint64_t placement_generation) const {
  std::optional<Time> next = timers_.Next();
  const bool outdated = !placement_waiters_.empty() && round_generation_ != placement_generation;
  if (outdated || !round_.empty()) next = std::min(next.value_or(round_due_), round_due_);
  return next;
}

}  // namespace berth::core
