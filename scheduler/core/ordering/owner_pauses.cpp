#include "scheduler/core/ordering/owner_pauses.h"

#include <fmt/format.h>

namespace berth::core {
namespace {

constexpr Seconds kShortLife{10};
constexpr int kShortLivesWithoutPause = 3;
constexpr Seconds kLongestPause{120};
constexpr Seconds kKeepStreaks{600};

// Not its uid: a JobSet restarts by making its Jobs again under the same names.
std::string ControllerName(const Pod& pod) {
  return fmt::format("{} {}/{}", pod.controller->kind, pod.ns, pod.controller->name);
}

}  // namespace

void OwnerPauses::NoteEnd(const Pod& pod, Duration life) {
  if (!pod.controller) return;
  if (life >= kShortLife || pod.phase == PodPhase::kSucceeded) {
    streaks_.erase(ControllerName(pod));
    return;
  }
  Streak& streak = streaks_[ControllerName(pod)];
  const Time now = streak.last = context_.Now();
  // The replicas that end during one pause count as one.
  if (now < streak.backoff.Until() || ++streak.short_lives <= kShortLivesWithoutPause) return;
  streak.backoff.Fail(now, Seconds(1), kLongestPause);
}

std::optional<OwnerPauses::Pause> OwnerPauses::PauseFor(const Pod& pod) const {
  if (streaks_.empty() || !pod.controller) return std::nullopt;
  const auto found = streaks_.find(ControllerName(pod));
  if (found == streaks_.end() || found->second.backoff.Until() <= context_.Now())
    return std::nullopt;
  const Time until = found->second.backoff.Until();
  return Pause{until,
               {Cause::kOwnerPaused,
                fmt::format("Berth is backing off until {}: pods of {} keep failing or being "
                            "deleted within {} s of their Slurm jobs' submission. See that "
                            "object's events, and the status of its earlier pods",
                            FormatTime(until), found->first, kShortLife.count()),
                "paused"}};
}

void OwnerPauses::ForgetUnused() {
  std::erase_if(streaks_, [&](const auto& entry) {
    return context_.Now() > entry.second.last + kKeepStreaks;
  });
}

}  // namespace berth::core
