#include "scheduler/sim/service_promises.h"

#include "scheduler/sim/pool_promises.h"

namespace berth::sim {
namespace {

// Under KillWait, less the termination offset.
constexpr Seconds kUsualGrace{24};

}  // namespace

bool IsShortOfTime(const World& world, const PodLife& life) {
  if (!life.job || life.pod.grace_period <= kUsualGrace) return false;
  return std::ranges::any_of(life.job->Components(), [&](const JobPtr& it) {
    return it->job.end &&
           world.timeline.Now() + life.pod.grace_period >= *it->job.end + kUsualGrace;
  });
}

bool MayBeReplaced(const World& world, const PodLife& life) {
  if (!life.job || !life.pod.annotations.contains(names::kBeforeTimeLimit)) return false;
  const SlurmJob& job = *life.job;
  const auto is_maintained = [&](const std::string& node) {
    return world.slurm.ever_maintained.contains(node);
  };
  for (const JobPtr& component : job.Components()) {
    if (std::ranges::any_of(component->granted, is_maintained)) return true;
  }
  const auto minutes = job.submission.request.time_limit_minutes;
  return minutes && world.timeline.Now() >= *job.job.start + Seconds(*minutes * 30);
}

void CheckShortenedGrace(const World& world, const PodLife& life, Seconds given) {
  const bool holds = world.site.config.grace.over_kill_wait == OverKillWait::kHold && life.job &&
                     !life.job->HoldsByScript();
  const bool is_hurried = life.job && (life.job->taken_back || IsShortOfTime(world, life));
  if (is_hurried && !holds && given >= kUsualGrace) return;
  throw BrokenPromise(4,
                      fmt::format("{} gets only {} s to stop", life.pod.uid.value, given.count()));
}

void CheckReplacement(const World& world, const PodLife& life) {
  if (MayBeReplaced(world, life) || EndOfTimeInPool(life)) return;
  throw BrokenPromise(4,
                      life.pod.uid.value + " is evicted, but no time limit or maintenance is near");
}

}  // namespace berth::sim
