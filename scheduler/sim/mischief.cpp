#include "scheduler/sim/mischief.h"

#include <algorithm>

#include "bridge/model/annotations.h"

namespace berth::sim {
namespace {

Pod NewPod(World& world, std::string name, int cpus) {
  return {.ns = "default",
          .name = std::move(name),
          .scheduler_name = world.config.scheduler.names.front(),
          .grace_period = Seconds(world.timeline.Between(1, 24)),
          .requests = {{"cpu", Quantity::Whole(cpus)}, {"memory", Quantity::Whole(1 << 26)}}};
}

LifePtr Create(World& world, Pod pod) {
  const LifePtr life = world.kubernetes.Create(std::move(pod));
  life->slow_kubelet = world.timeline.Percent(10);
  return life;
}

LifePtr AnyPod(World& world) {
  auto& pods = world.kubernetes.pods;
  return pods.empty() ? nullptr : world.kubernetes.Find(world.timeline.OneOf(pods).first);
}

JobPtr AnyLiveJob(World& world) {
  std::vector<JobPtr> live;
  for (const auto& [id, job] : world.slurm.jobs) {
    if (!job->job.Ended()) live.push_back(job);
  }
  return live.empty() ? nullptr : world.timeline.OneOf(live);
}

// There are few names, so that they are used again.
void CreatePod(World& world, Replica&) {
  const std::string name = fmt::format("pod-{}", world.timeline.Between(1, 8));
  for (const auto& [uid, life] : world.kubernetes.pods) {
    if (life->exists && life->pod.name == name) return;
  }
  Create(world, NewPod(world, name, world.timeline.Between(1, kNodeCpus)));
}

void CreateSandbox(World& world, Replica&) {
  const JobPtr parent = AnyLiveJob(world);
  if (!parent || parent->mark || parent->job.state != JobState::kRunning) return;
  Pod pod = NewPod(world, fmt::format("sandbox-{}", world.kubernetes.history.size()), 1);
  pod.annotations[std::string(names::kParentJob)] = std::to_string(parent->job.id.value);
  Create(world, std::move(pod))->parent = parent;
}

// Plays a Job's controller, which makes the members that are missing.
void FillGang(World& world, Replica&) {
  const int number = world.timeline.Between(1, 2);
  const std::string gang = fmt::format("gang{}", number);
  const std::uint32_t size = world.kubernetes.gang_sizes[gang] = number + 1;
  for (std::uint32_t rank = 0; rank < size; ++rank) {
    const std::string name = fmt::format("{}-{}", gang, rank);
    const bool present = std::ranges::any_of(world.kubernetes.pods, [&](const auto& entry) {
      const Pod& pod = entry.second->pod;
      return entry.second->exists && pod.name == name && !pod.Finished() && !pod.deletion_deadline;
    });
    if (present || world.timeline.Percent(10)) continue;
    Pod pod = NewPod(world, name, 2);
    pod.grace_period = Seconds(10);
    pod.controller = {"batch/v1", "Job", gang, gang};
    pod.annotations = {{std::string(names::kGang), "true"},
                       {std::string(names::kCompletionIndex), std::to_string(rank)}};
    Create(world, std::move(pod));
  }
}

void DeletePod(World& world, Replica&) {
  if (const LifePtr life = AnyPod(world)) world.kubernetes.Delete(life);
}

// With a kubelet that is also too slow, nothing could tell Berth when the containers stop.
void ForceDeletePod(World& world, Replica&) {
  const LifePtr life = AnyPod(world);
  if (life && !life->slow_kubelet) world.kubernetes.ForceDelete(life);
}

void EditPod(World& world, Replica&) {
  const LifePtr life = AnyPod(world);
  if (!life) return;
  life->pod.labels["edited"] = std::to_string(world.kubernetes.history.size());
  world.kubernetes.Publish(life);
}

// An sbatch job, or the placeholder of another Berth.
void SubmitForeignJob(World& world, Replica&) {
  Submission submission{.kind = PlaceholderKind::kBatch};
  submission.request.cpus = world.timeline.Between(1, kNodeCpus - 1);
  if (world.timeline.Percent(30)) {
    const LifePtr life = AnyPod(world);
    submission.comment =
        core::MarkComment("", {"other", {life ? life->pod.uid.value : "nobody"}, "default"});
  }
  world.timeline.After(world.timeline.UpTo(Seconds(40)),
                       [&world, job = world.slurm.Submit(submission)] {
                         world.slurm.End(job, JobState::kCompleted);
                       });
}

void EndJob(World& world, Replica&) {
  const JobPtr job = AnyLiveJob(world);
  if (!job) return;
  const bool preempt = job->job.state == JobState::kRunning && world.timeline.Percent(60);
  world.slurm.End(job, preempt ? JobState::kPreempted : JobState::kCancelled);
}

void FailNode(World& world, Replica&) {
  const SlurmNode& node = world.timeline.OneOf(world.slurm.nodes).second;
  if (node.OutOfService()) return;
  world.slurm.Fail(node.name);
  // The operator reboots it, which ends its containers.
  world.timeline.After(Seconds(35) + world.timeline.UpTo(Seconds(10)), [&world, name = node.name] {
    for (const auto& [uid, life] : std::map(world.kubernetes.pods)) {
      if (life->pod.node_name == name) world.kubernetes.Stop(life, PodPhase::kFailed);
    }
    world.slurm.Resume(name);
  });
}

// Only the guard can hold a node for as long as somebody else's drain lasts.
void DrainForMaintenance(World& world, Replica&) {
  const SlurmNode& node = world.timeline.OneOf(world.slurm.nodes).second;
  if (node.OutOfService() || !world.slurm.guarded) return;
  world.slurm.Drain(node.name, "maintenance");
  world.timeline.After(world.timeline.UpTo(Seconds(50)),
                       [&world, name = node.name] { world.slurm.Resume(name); });
}

Duration Outage(World& world) {
  const Duration length = world.timeline.UpTo(Seconds(world.timeline.Percent(25) ? 50 : 3));
  world.disturbed_until = std::max(world.disturbed_until, world.timeline.Now() + length);
  return length;
}

void CrashBerth(World& world, Replica& berth) {
  // The delay lands some crashes between a call and its answer.
  CreatePod(world, berth);
  world.timeline.After(world.timeline.UpTo(Duration(40)), [&] {
    if (!berth.Running()) return;
    berth.Crash();
    world.timeline.After(Outage(world), [&] { berth.Start(); });
  });
}

void ExpireWatch(World& world, Replica& berth) { berth.ExpireWatch(Outage(world)); }

void StopSlurm(World& world, Replica&) {
  world.timeline.Trace("slurm: is unreachable");
  world.slurm_down_until = world.timeline.Now() + Outage(world);
}

void HangSlurm(World& world, Replica& berth) {
  // The delay catches some calls on their way back.
  CreatePod(world, berth);
  world.timeline.After(world.timeline.UpTo(Duration(40)), [&] { berth.HangSlurm(Outage(world)); });
}

void StopApiServer(World& world, Replica& berth) {
  world.api_down_until = world.timeline.Now() + Outage(world);
  berth.ExpireWatch(Duration(0));
}

struct Mischief {
  int percent;
  void (*make)(World&, Replica&);
};

constexpr Mischief kMischiefs[] = {
    {19, CreatePod},          {12, FillGang},      {5, CreateSandbox},
    {12, DeletePod},          {6, ForceDeletePod}, {4, EditPod},
    {8, SubmitForeignJob},    {12, EndJob},        {1, FailNode},
    {2, DrainForMaintenance}, {8, CrashBerth},     {4, ExpireWatch},
    {2, StopSlurm},           {3, HangSlurm},      {2, StopApiServer},
};

}  // namespace

void MakeMischief(World& world, Replica& berth) {
  int roll = world.timeline.Between(0, 99);
  for (const Mischief& mischief : kMischiefs) {
    roll -= mischief.percent;
    if (roll < 0) return mischief.make(world, berth);
  }
}

}  // namespace berth::sim
