#include "scheduler/core/allocations/sweep.h"

#include <algorithm>

namespace berth::core {
namespace {

constexpr int kPassesBeforeEnding = 2;
// New orphans are mostly what a crash or a lost answer left, and should not wait a whole interval.
constexpr Seconds kQuickPass{2};

}  // namespace

void Sweep::Advance() {
  const auto& settings = context_.config.scheduler.orphan_job_sweep;
  const Time now = context_.Now();
  if (now < next_pass_) return;
  next_pass_ = now + std::min<Duration>(kQuickPass, settings.interval);
  const bool regular = now >= next_regular_pass_;
  if (regular) next_regular_pass_ = now + settings.interval;

  std::map<AllocationId, Progress> earlier = std::exchange(progress_, {});
  // One list of a namespace's pods serves all of its gangs and pieces.
  std::map<std::pair<std::string, std::string>, std::vector<CheckOrphans::Orphan>> by_place;
  for (Allocation* orphan : allocations_.Orphans()) {
    Progress& progress = progress_[orphan->Id()] = earlier[orphan->Id()];
    // With the sweep off, Berth still settles what happened while it was away.
    if (!settings.enabled && !orphan->IsInherited()) continue;
    if (progress.checking || (progress.spared && !regular)) continue;
    if (++progress.passes < kPassesBeforeEnding || !IsDue(*orphan)) continue;
    if (orphan->Key().value.empty()) {
      // Without its mark there is no namespace to look in. Pods in scope would have claimed it.
      Conclude(*orphan, /*in_use=*/false);
    } else {
      progress.checking = true;
      const JobMark& mark = orphan->Mark();
      by_place[{mark.ns, mark.pod}].push_back({orphan->Id(), orphan->JobNumber(), mark.key});
    }
  }
  for (auto& [place, orphans] : by_place)
    context_.Ask(CheckOrphans{place.first, place.second, std::move(orphans)});
}

bool Sweep::IsDue(const Allocation& orphan) const {
  if (allocations_.MayBeSubmitting(orphan) || may_claim_(orphan.Key())) return false;
  return std::ranges::all_of(orphan.seats.All(), [&](auto& entry) {
    // A pod that Berth can see has a seat on an orphan only while its Binding is in doubt.
    if (entry.second.pod) return false;
    const auto stopped_by = allocations_.deadlines.UnseenStoppedBy(orphan, entry.second);
    return stopped_by && *stopped_by <= context_.Now();
  });
}

void Sweep::Handle(const OrphansChecked& event) {
  for (const auto& asked : event.asked.orphans) {
    const auto progress = progress_.find(asked.allocation);
    if (progress == progress_.end()) continue;
    progress->second.checking = false;
    Allocation* orphan = allocations_.Find(asked.allocation);
    if (event.in_use && orphan && orphan->Is(AllocationState::kUnclaimed) && IsDue(*orphan))
      Conclude(*orphan, event.in_use->contains(asked.allocation));
  }
}

void Sweep::Conclude(Allocation& orphan, bool in_use) {
  progress_.at(orphan.Id()).spared = true;
  context_.agenda.Touch(orphan.Key());
  if (in_use) return orphan.Log("keeping orphan whose pod is out of scope", {}, LogLevel::kWarning);
  const bool dry_run = context_.config.scheduler.orphan_job_sweep.dry_run;
  if (dry_run && !orphan.IsOver()) orphan.Log("dry run: would end orphan", {}, LogLevel::kWarning);
  orphan.Abandon(/*end_job=*/!dry_run && !orphan.IsOver());
}

bool Sweep::WillEnd(const Allocation& orphan) const {
  const auto& settings = context_.config.scheduler.orphan_job_sweep;
  return (settings.enabled || orphan.IsInherited()) && !settings.dry_run;
}

}  // namespace berth::core
