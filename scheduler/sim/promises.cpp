#include "scheduler/sim/promises.h"

#include <algorithm>

#include "bridge/model/annotations.h"

namespace berth::sim {
namespace {

bool IsPlaceholder(const SlurmJob& job) {
  return job.mark && job.mark->installation == kInstallation;
}

bool TakesJobs(const World& world, const std::string& name) {
  const SlurmNode& node = world.slurm.nodes.at(name);
  return !node.drained && !node.down;
}

// A batch script cannot drain its node, so it keeps promise 2 only while Berth can act.
bool IsBeyondABatchScript(const World& world, const SlurmJob& job) {
  constexpr Seconds kTimeToRecover{15};
  return job.script_killed && (world.fault_percent > 0 || world.disturbed_until + kTimeToRecover >
                                                              *job.script_killed - kKillWait);
}

void CheckNoDoubleBooking(const World& world) {
  for (const auto& [uid, life] : world.kubernetes.pods) {
    const std::string& node = life->pod.node_name;
    if (!life->running || life->job->held.contains(node) || !TakesJobs(world, node)) continue;
    if (IsBeyondABatchScript(world, *life->job)) continue;
    throw BrokenPromise(2, fmt::format("{} runs on {}, which job {} has freed and which takes jobs",
                                       uid.value, node, life->job->job.id.value));
  }
}

void CheckOnePlaceholderEach(const World& world) {
  std::vector<const SlurmJob*> live;
  for (const auto& [id, job] : world.slurm.jobs) {
    if (job->job.Ended() || !IsPlaceholder(*job)) continue;
    for (const SlurmJob* other : live) {
      if (other->mark->key != job->mark->key) continue;
      throw BrokenPromise(3, fmt::format("jobs {} and {} both serve {}", other->job.id.value,
                                         id.value, job->mark->key.value));
    }
    live.push_back(job.get());
  }
}

}  // namespace

void CheckAfterStep(const World& world) {
  CheckNoDoubleBooking(world);
  CheckOnePlaceholderEach(world);
}

void CheckBinding(const World& world, const PodLife& life, const core::BindPod& binding) {
  const auto broken = [&](std::string_view why) {
    return BrokenPromise(1, fmt::format("{} is bound to {} on job {}, {}", life.pod.uid.value,
                                        binding.node, binding.mark.job.value, why));
  };
  const JobPtr& job = life.job;
  if (!job || !IsPlaceholder(*job) || job->mark->key != core::WorkloadOf(world.config, life.pod)) {
    throw broken("which is not its placeholder");
  }
  if (std::ranges::count(job->job.nodes, binding.node) == 0) throw broken("which lacks that node");
  if (!job->was_ready) throw broken("which is not ready");
  if (AmountOf(life.pod.requests, "cpu").RoundedUp() > job->submission.request.cpus) {
    throw broken("which is too small");
  }
  for (const auto& [uid, other] : world.kubernetes.pods) {
    if (other->running && other->job == job && other->pod.node_name == binding.node) {
      throw broken(fmt::format("where {} still runs", uid.value));
    }
  }
}

void CheckEviction(const World& world, const PodLife& life, JobId blamed) {
  if (life.parent && life.parent->job.Ended()) return;
  // A job that Slurm has forgotten has ended.
  const bool ran_on_it = life.job && life.job->job.id == blamed;
  const JobPtr job = ran_on_it ? life.job : world.slurm.Find(blamed);
  const bool ours =
      job && IsPlaceholder(*job) && job->mark->key == core::WorkloadOf(world.config, life.pod);
  if (!ours || (job->job.Ended() && (ran_on_it || !job->ended_by_berth))) return;
  throw BrokenPromise(4, fmt::format("{} is deleted, but Slurm has not ended job {}",
                                     life.pod.uid.value, job->job.id.value));
}

void CheckEnding(const World& world, const SlurmJob& job) {
  if (!IsPlaceholder(job)) {
    throw BrokenPromise(4,
                        fmt::format("Berth ends job {}, which is not its own", job.job.id.value));
  }
  for (const auto& [uid, life] : world.kubernetes.pods) {
    if (!life->running || life->job.get() != &job) continue;
    if (life->pod.deletion_deadline && life->slow_kubelet) continue;
    throw BrokenPromise(
        4, fmt::format("Berth ends job {}, on which {} runs", job.job.id.value, uid.value));
  }
}

void CheckResume(const SlurmNode& node) {
  if (core::JobInDrainReason(node.reason)) return;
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
  }
  return left;
}

}  // namespace berth::sim
