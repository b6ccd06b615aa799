#include "scheduler/core/ordering/extension.h"

#include <algorithm>

namespace berth::core {
namespace {

std::uint32_t MinutesBetween(Time start, Time end) {
  return std::clamp<std::int64_t>(std::chrono::ceil<std::chrono::minutes>(end - start).count(), 0,
                                  kMostMinutes);
}

}  // namespace

std::uint32_t Extension::MinutesWanted(const Job& job, const Job& parent) const {
  std::uint32_t minutes = parent.end ? MinutesBetween(*job.start, *parent.end) : kMostMinutes;
  for (const Job& component : job.Components()) {
    if (const SlurmPartition* partition = deps_.slurm.FindPartition(component.partition))
      minutes = std::min(minutes, partition->max_minutes.value_or(minutes));
  }
  for (const SlurmReservation& it : deps_.slurm.Reservations()) {
    const auto is_reserved = [&](const std::string& node) {
      return std::ranges::binary_search(it.nodes, node);
    };
    if (it.name != job.reservation && it.end > *job.end &&
        std::ranges::any_of(job.nodes, is_reserved))
      minutes = std::min(minutes, std::max(MinutesBetween(*job.start, it.start), 1U) - 1);
  }
  return minutes;
}

void Extension::Advance(Allocation& live) {
  const Job& job = live.Record();
  const Job* parent = deps_.slurm.Listed(live.Mark().parent);
  if (parent == nullptr || parent->id == job.id || parent->state != JobState::kRunning ||
      !live.Is(AllocationState::kReady) || !job.start || !job.end || job.preempting) {
    return;
  }
  if (std::exchange(allocation_, live.Id()) != live.Id()) {
    granted_ = 0;
    refused_.reset();
    settled_for_.reset();
  }
  const Time parents_end = parent->end.value_or(Time::max());
  if (parents_end <= *job.end || settled_for_ == parents_end || roster_.IsEmpty()) return;

  // Slurm does not say what its limit is, so Berth closes in on that by halves.
  const std::uint32_t present = std::max(MinutesBetween(*job.start, *job.end), granted_);
  std::uint32_t minutes = MinutesWanted(job, *parent);
  if (refused_ && minutes >= *refused_) minutes = (present + *refused_) / 2;
  if (minutes <= present || !deps_.context.MayBegin(roster_.Key(), call_)) return;
  const auto plan = planner_.PlanFor(*roster_.Pods().begin()->second, parent);
  if (!plan) return;
  if (!*plan || (*plan)->request.time_limit_minutes) {
    settled_for_ = parents_end;
    return;
  }
  Submission like{(*plan)->request, job.kind};
  like.request.implied_minutes = asked_ = minutes;
  like.request.partition = job.partition;
  like.request.external = job.external;
  like.request.dependency.clear();
  call_.Begin();
  deps_.context.Ask(ExtendJob{live.Identity(), std::move(like)});
}

void Extension::Handle(const JobExtended& event) {
  if (!call_.InFlight()) return;
  if (event.result) {
    granted_ = asked_;
    if (Allocation* live = deps_.allocations.Find(allocation_)) {
      live->Log("extended placeholder", {{"minutes", std::to_string(granted_)}});
      live->WantRead();
    }
  } else if (event.result.error().hindrance.Is(Hindrance::Kind::kTooLong)) {
    refused_ = asked_;
  } else {
    return call_.Fail(deps_.context.Now(), Seconds(5), Seconds(300));
  }
  call_.Succeed();
}

}  // namespace berth::core
