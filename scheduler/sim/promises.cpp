#include "scheduler/sim/promises.h"

#include <algorithm>

#include "scheduler/sim/confinement_promises.h"
#include "scheduler/sim/device_promises.h"
#include "scheduler/sim/gang_promises.h"
#include "scheduler/sim/parent_promises.h"
#include "scheduler/sim/pool_promises.h"
#include "scheduler/sim/service_promises.h"

namespace berth::sim {
namespace {

// For Berth to notice what only a poll shows, and to act on it; a retry's pause is in there too.
constexpr Seconds kTimeToReact{20};

bool IsPlaceholder(const SlurmJob& job) {
  return job.mark && job.mark->installation == kInstallation;
}

bool TakesJobs(const World& world, const std::string& name) {
  const SlurmNode& node = world.slurm.nodes.at(name);
  return !node.drained && !node.down;
}

bool Serves(const SlurmJob& job, const PodLife& life) {
  return IsPlaceholder(job) &&
         (job.mark->key.value == life.pod.uid.value || life.gangs.contains(job.mark->key));
}

bool HasHadTimeToReact(const World& world, Time since) {
  return world.timeline.Now() > std::max(since, world.disturbed_until) + kTimeToReact;
}

// Where Slurm waits for no hold, only a drain keeps promise 2, and Berth needs time to make one.
bool IsBeyondAHold(const World& world, const PodLife& life) {
  const SlurmJob& job = *life.job;
  const std::string& node = life.pod.node_name;
  if (!job.freed_unheld) return false;
  // Then nothing in Slurm or in Kubernetes tells of the pod.
  if (life.out_of_sight) return true;
  // Without the Node, a mark that no job bears out could be a forgery.
  if (world.kubernetes.removed_nodes.contains(node)) return true;
  Time since = life.bound_at;
  for (const auto* returns : {&world.slurm.resumed_at, &world.kubernetes.restored_at}) {
    if (returns->contains(node)) since = std::max(since, returns->at(node));
  }
  // A batch script gives notice of the end of its hold.
  return !HasHadTimeToReact(
      world,
      std::max(since, job.script_killed == job.freed_unheld ? *job.job.end : *job.freed_unheld));
}

void CheckNoDoubleBooking(const World& world, const PodLife& life) {
  const std::string& node = life.pod.node_name;
  // There Berth keeps the promise by what it binds.
  if (!world.site.HasSlurmd(node)) return;
  if (life.job->held.contains(node) || !TakesJobs(world, node) || IsBeyondAHold(world, life))
    return;
  throw BrokenPromise(2, fmt::format("{} runs on {}, which job {} has freed and which takes jobs",
                                     life.pod.uid.value, node, life.job->job.id.value));
}

void CheckPodGoes(const World& world, const PodLife& life) {
  if (!life.exists || life.pod.deletion_deadline || life.pod.Finished()) return;
  // Reading its mark is slow, and no limit is under a minute.
  const bool is_old = world.timeline.Now() > life.bound_at + Seconds(30);
  if (const auto end = is_old ? EndOfTimeInPool(life) : std::nullopt;
      end && HasHadTimeToReact(world, *end)) {
    throw BrokenPromise(1, life.pod.uid.value + " runs on past its time limit");
  }
  const Job& own = life.job->job;
  const bool has_its_node =
      own.state == JobState::kRunning && life.job->held.contains(life.pod.node_name);
  std::vector<JobPtr> followed{has_its_node ? nullptr : life.job, life.parent};
  std::ranges::copy_if(life.job->Components(), std::back_inserter(followed),
                       [](const JobPtr& it) { return it->job.state != JobState::kRunning; });
  for (const JobPtr& job : followed) {
    if (!job || !job->taken_back) continue;
    // A shrunk job may end much later.
    const Time since =
        std::max({*job->taken_back, life.bound_at, job->job.Ended() ? *job->job.end : Time()});
    if (!HasHadTimeToReact(world, since)) continue;
    throw BrokenPromise(1, fmt::format("{} runs on, though Slurm has taken job {} back",
                                       life.pod.uid.value, job->job.id.value));
  }
}

void CheckOnePlaceholderEach(const World& world) {
  std::vector<const SlurmJob*> live;
  for (const auto& [id, job] : world.slurm.jobs) {
    if (job->job.Ended() || !IsPlaceholder(*job)) continue;
    for (const SlurmJob* other : live) {
      if (other->mark->key != job->mark->key || other->IsOneWith(*job)) continue;
      throw BrokenPromise(3, fmt::format("jobs {} and {} both serve {}", other->job.id.value,
                                         id.value, job->mark->key.value));
    }
    live.push_back(job.get());
  }
}

}  // namespace

void CheckAfterStep(const World& world) {
  for (const auto& [uid, life] : world.kubernetes.pods) {
    if (!life->running || !life->job) continue;
    CheckNoDoubleBooking(world, *life);
    CheckPodGoes(world, *life);
  }
  CheckOnePlaceholderEach(world);
  CheckNoDeviceHasTwoHolders(world);
  CheckNoCoreHasTwoHolders(world);
}

void CheckBinding(const World& world, const PodLife& life, const std::string& node) {
  const JobPtr& job = life.job;
  const auto broken = [&](std::string_view why) {
    return BrokenPromise(1, fmt::format("{} is bound to {} on job {}, {}", life.pod.uid.value, node,
                                        job->job.id.value, why));
  };
  const bool pooled = IsPieceOfPool(*job) && (life.pod.annotations.contains(names::kPool) ||
                                              life.pod.labels.contains(names::kProfile) ||
                                              GpusAmong(life.pod.requests) > 0);
  if (!pooled && !IsInside(life) && !Serves(*job, life))
    throw broken("which is not its placeholder");
  if (std::ranges::count(job->granted, node) == 0) throw broken("which lacks that node");
  if (!std::ranges::all_of(job->Components(), &SlurmJob::was_ready))
    throw broken("which is not ready");
  const auto wants = [&](const char* resource, std::uint64_t more_than) {
    return std::cmp_greater(AmountOf(life.pod.requests, resource).RoundedUp(), more_than);
  };
  const NodeGrant& grant = job->job.per_node;
  if (wants("cpu", grant.cpus) || wants("memory", grant.memory_mib << 20) ||
      wants("nvidia.com/gpu", grant.gpus)) {
    throw broken("which is too small");
  }
  // An edit may be on its way to Berth.
  if (!life.accounts.contains(job->submission.request.account))
    throw broken("which is for another account");
  if (pooled || IsInside(life) || SharesNodes(*job)) return;
  for (const auto& [uid, other] : world.kubernetes.pods) {
    if (other->running && other->job == job && other->pod.node_name == node) {
      throw broken(fmt::format("where {} still runs", uid.value));
    }
  }
}

void CheckEviction(const World& world, const PodLife& life, const JobPtr& named) {
  if (life.parent && life.parent->job.Ended()) return;
  if (life.job && (life.job->taken_back || life.may_be_evicted)) return;
  if (const auto end = EndOfTimeInPool(life); end && *end <= world.timeline.Now()) return;
  if (IsShortOfTime(world, life)) return;
  // A gang of a fixed size is replaced whole.
  const bool in_gang = life.job && IsOfGang(*life.job);
  if (in_gang && (MayBeReplaced(world, life) || HasKeptAMemberWaiting(world, *life.job))) return;
  // A gang gives its job back if a member cannot be bound.
  if (in_gang && life.job->had_a_binding_refused) return;
  const auto was_cancelled_for_it = [&](const JobPtr& job) {
    return Serves(*job, life) && job->job.state == JobState::kCancelled && !job->ended_by_berth &&
           !job->failed_to_start;
  };
  // A dead leader's rightful deletion may land after its successor has bound the pod to a new job.
  if (named && named != life.job && was_cancelled_for_it(named)) return;
  if (!life.job &&
      (life.may_be_evicted || std::ranges::any_of(world.slurm.history, was_cancelled_for_it)))
    return;
  throw BrokenPromise(4, life.pod.uid.value + " is deleted, but Slurm has ended no job of its");
}

void CheckEnding(const World& world, const SlurmJob& job) {
  if (!IsPlaceholder(job)) {
    throw BrokenPromise(4,
                        fmt::format("Berth ends job {}, which is not its own", job.job.id.value));
  }
  for (const auto& [uid, life] : world.kubernetes.pods) {
    if (!life->running || life->job.get() != &job) continue;
    // A pod that will not stop is left to a drain, as promise 2 checks.
    const bool told_to_stop = !life->exists || life->pod.deletion_deadline || life->pod.Finished();
    if (told_to_stop || job.taken_back || job.had_a_binding_refused) continue;
    // So is one that was marked Failed, and whose revival may still be on its way to Berth.
    const auto node = world.slurm.nodes.find(life->pod.node_name);
    if (life->was_mislabelled && node != world.slurm.nodes.end() && node->second.drained) continue;
    if (life->parent && life->parent->job.Ended()) continue;
    if (IsOfGang(job) && HasKeptAMemberWaiting(world, job)) continue;
    throw BrokenPromise(
        4, fmt::format("Berth ends job {}, on which {} runs", job.job.id.value, uid.value));
  }
}

void CheckResume(const SlurmNode& node) {
  if (node.reason.starts_with("scheduler: k8s ")) return;
  throw BrokenPromise(4, fmt::format("Berth lifts the drain of {}: {}", node.name, node.reason));
}

void CheckWaitingPodsSayWhy(const World& world) {
  for (const auto& [uid, life] : world.kubernetes.pods) {
    if (life->pod.node_name.empty() && life->pod.unscheduled_message.empty()) {
      throw BrokenPromise(5, fmt::format("{} waits and does not say why", uid.value));
    }
  }
}

std::string Leftovers(const World& world) {
  std::string left;
  for (const auto& [uid, life] : world.kubernetes.pods) {
    left += fmt::format(" pod {} ({})", uid.value, life->pod.unscheduled_message);
  }
  for (const auto& [id, job] : world.slurm.jobs) {
    if (!job->job.Ended() || job->job.completing) left += fmt::format(" job {}", id.value);
  }
  for (const auto& [name, node] : world.slurm.nodes) {
    if (node.drained) left += fmt::format(" drain of {} ({})", name, node.reason);
    if (node.unresponsive) left += " silence of " + name;
  }
  for (const auto& [name, claim] : world.dra.claims) {
    if (claim.allocation || !claim.owner.value.empty()) left += " claim " + name;
  }
  return left;
}

}  // namespace berth::sim
