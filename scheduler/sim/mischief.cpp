#include "scheduler/sim/mischief.h"

#include <algorithm>

#include "bridge/model/annotations.h"
#include "scheduler/sim/edits.h"
#include "scheduler/sim/fake_controllers.h"
#include "scheduler/sim/obstacles.h"
#include "scheduler/sim/pod_builder.h"

namespace berth::sim {
namespace {

PodBuilder NewPod(World& world, std::string name) {
  return PodBuilder(std::move(name))
      .Grace(Seconds(world.timeline.Between(1, world.site.services ? 60 : 24)));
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

// As if the webhook had missed it, or its user had set a limit above the request.
void VaryLimits(Timeline& chance, PodBuilder& pod) {
  const Portion requested = Portion::RequestedBy(pod);
  if (chance.Percent(20)) pod.Limits({});
  if (chance.Percent(10)) pod.Limits(Widest(requested, {2000, 0}));
}

void AskForDevices(Timeline& chance, PodBuilder& pod) {
  const int roll = chance.Between(1, 10);
  if (roll <= 4) pod.Gpus(chance.Between(1, kNodeSize.gpus));
  if (roll == 5 || roll == 6) pod.ClaimFrom(kGpuClass);
  if (roll == 7) pod.UseClaim(kGpuClass);
  if (chance.Percent(40))
    chance.Percent(70) ? pod.ClaimFrom(kChannelClass) : pod.UseClaim(kChannelClass);
}

void Follow(World& world, const SlurmJob& parent, PodBuilder& pod) {
  constexpr const char* kPlacements[] = {"beside", "inside", "anywhere"};
  pod.Following(parent.job.id);
  if (world.timeline.Percent(50))
    pod.Annotate(names::kParentPlacement, kPlacements[world.timeline.Between(0, 2)]);
}

// A few at once, so that they wait in line. Now and then one of them cannot pool.
void CreatePooledPods(World& world, const JobPtr& parent) {
  Timeline& chance = world.timeline;
  constexpr std::int64_t kMillicpus[] = {250, 250, 400, 1500};
  PodBuilder shape = PodBuilder("").Grace(Seconds(chance.Percent(80) ? 10 : 20));
  shape.InPool(kMillicpus[chance.Between(0, 3)]).Mebibytes(chance.Percent(20) ? 1500 : 100);
  if (parent) {
    Follow(world, *parent, shape);
  } else if (chance.Percent(20)) {
    chance.Percent(50) ? shape.User(1000) : shape.Account("research");
  }
  if (chance.Percent(20)) shape.Minutes(1);
  if (chance.Percent(10)) shape.Gpus(1);
  VaryLimits(chance, shape);
  for (int count = chance.Between(1, 5); count > 0; --count) {
    const std::string name = fmt::format("pooled-{}", world.kubernetes.history.size());
    PodBuilder pod = PodBuilder(shape).Named(name);
    if (chance.Percent(15)) pod.Label("noisy", "yes");
    Create(world, pod)->parent = parent;
  }
}

// There are few names, so that they are used again.
void CreatePod(World& world, Replica&) {
  if (world.site.services && world.timeline.Percent(30)) return FillService(world);
  if (world.site.pools && world.timeline.Percent(75)) return CreatePooledPods(world, nullptr);
  const std::string name = fmt::format("pod-{}", world.timeline.Between(1, 8));
  for (const auto& [uid, life] : world.kubernetes.pods) {
    if (life->exists && life->pod.name == name) return;
  }
  Timeline& chance = world.timeline;
  PodBuilder pod = NewPod(world, name).Cpus(chance.Between(1, kNodeSize.cpus));
  if (chance.Percent(30)) pod.Mebibytes(chance.Between(1, 6) * 1024);
  if (world.site.dra) {
    AskForDevices(chance, pod.Cpus(chance.Between(1, 2)));
  } else if (chance.Percent(20)) {
    pod.Gpus(chance.Between(1, kNodeSize.gpus));
  }
  VaryLimits(chance, pod);
  if (chance.Percent(15)) pod.Minutes(1);
  if (chance.Percent(10)) pod.Label("noisy", "yes");
  if (chance.Percent(10))
    pod.Annotate("sunk.coreweave.com/exclusive", chance.Percent(50) ? "none" : "user");
  if (chance.Percent(10)) {
    pod.Annotate("sunk.coreweave.com/required-nodes", kNodeNames[chance.Between(0, 3)]);
  } else if (world.site.has_partitions && chance.Percent(20)) {
    pod.Annotate("sunk.coreweave.com/partition", "east");
  }
  Create(world, pod);
}

void CreateSandboxes(World& world, Replica&) {
  std::vector<JobPtr> natives;
  for (const auto& [id, job] : world.slurm.jobs) {
    if (!job->mark && job->job.state == JobState::kRunning) natives.push_back(job);
  }
  if (natives.empty()) return;
  const JobPtr parent = world.timeline.OneOf(natives);
  if (world.site.pools && world.timeline.Percent(75)) return CreatePooledPods(world, parent);
  for (auto count = world.timeline.Between(2, 6); count > 0; --count) {
    PodBuilder pod = NewPod(world, fmt::format("sandbox-{}", world.kubernetes.history.size()));
    Follow(world, *parent, pod);
    Create(world, pod)->parent = parent;
  }
}

void FillGang(World& world, Replica&) { FillAnyGang(world); }

void RecreateGang(World& world, Replica&) { RecreateAnyGang(world); }

void DeletePod(World& world, Replica&) {
  if (const LifePtr life = AnyPod(world)) world.kubernetes.Delete(life);
}

// With a kubelet that is also too slow, nothing could tell Berth when the containers stop.
void ForceDeletePod(World& world, Replica&) {
  const LifePtr life = AnyPod(world);
  if (life && !life->slow_kubelet) world.kubernetes.ForceDelete(life);
}

void DeclarePodFailed(World& world, Replica&) {
  const LifePtr life = AnyPod(world);
  if (life && life->running && !life->slow_kubelet) world.kubernetes.DeclareFailed(life);
}

// Its kubelet, if it is in touch, takes the phase back.
void MislabelPod(World& world, Replica&) {
  const LifePtr life = AnyPod(world);
  if (!life || !life->running || life->pod.Ending()) return;
  if (!world.kubernetes.IsInTouch(life->pod.node_name)) return;
  life->may_be_evicted = life->was_mislabelled = true;
  world.kubernetes.SetPhase(life, PodPhase::kFailed);
  world.timeline.After(world.timeline.UpTo(Seconds(5)), [&world, life] {
    if (life->exists && life->running) world.kubernetes.SetPhase(life, PodPhase::kRunning);
  });
}

void FailProlog(World& world, Replica&) {
  const JobPtr job = AnyLiveJob(world);
  if (job && job->job.state == JobState::kRunning && !job->was_ready) world.slurm.FailStart(job);
}

void EditPod(World& world, Replica&) {
  if (const LifePtr life = AnyPod(world)) EditAnyField(world, life);
}

// The delay lands some edits between a call for the pod and its answer.
void EditNewPod(World& world, Replica& berth) {
  const std::size_t before = world.kubernetes.history.size();
  world.timeline.Percent(50) ? FillAnyGang(world) : CreatePod(world, berth);
  if (world.kubernetes.history.size() == before) return;
  const auto& created = std::get<core::PodChanged>(world.kubernetes.history.back());
  world.timeline.After(
      world.timeline.UpTo(Duration(60)),
      [&world, life = world.kubernetes.Find(created.pod->uid)] { EditAnyField(world, life); });
}

void RollOut(World& world, Replica&) { RollOutPartOfAGang(world); }

void PlaceObstacle(World& world, Replica&) { PlaceAnyObstacle(world); }

// An sbatch job, or the placeholder of another Berth.
void SubmitForeignJob(World& world, Replica&) {
  Submission submission{.kind = PlaceholderKind::kBatch};
  // Sandboxes can run inside one that fills its nodes.
  const bool fills = world.timeline.Percent(40);
  submission.request.cpus = fills ? kNodeSize.cpus : world.timeline.Between(1, kNodeSize.cpus - 1);
  if (fills) submission.request.memory_mib = 2048;
  if (fills && world.timeline.Percent(20)) submission.request.min_nodes = 2;
  submission.request.gpus = world.timeline.Percent(70) ? 1 : 0;
  if (world.timeline.Percent(30)) {
    const LifePtr life = AnyPod(world);
    submission.comment =
        MarkComment("", {"other", {life ? life->pod.uid.value : "nobody"}, "default"});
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
  if (preempt && world.timeline.Percent(30)) {
    return world.slurm.GiveNotice(job, Seconds(world.timeline.Between(1, 40)));
  }
  world.slurm.End(job, preempt ? JobState::kPreempted : JobState::kCancelled);
}

bool IsRunningPlaceholder(const SlurmJob& job) {
  return job.job.state == JobState::kRunning && job.mark && job.mark->installation == kInstallation;
}

void SuspendJob(World& world, Replica&) {
  const JobPtr job = AnyLiveJob(world);
  if (job && IsRunningPlaceholder(*job)) world.slurm.Suspend(job);
}

void RequeueJob(World& world, Replica&) {
  const JobPtr job = AnyLiveJob(world);
  if (job && IsRunningPlaceholder(*job) && job->job.kind == PlaceholderKind::kBatch)
    world.slurm.Requeue(job);
}

// Few jobs can shrink at any one time, so they are sought out.
void ShrinkJob(World& world, Replica&) {
  std::vector<JobPtr> gangs;
  for (const auto& [id, job] : world.slurm.jobs) {
    if (IsRunningPlaceholder(*job) && job->job.nodes.size() > 1) gangs.push_back(job);
  }
  if (gangs.empty()) return;
  const JobPtr job = world.timeline.OneOf(gangs);
  world.slurm.Shrink(job, std::string(world.timeline.OneOf(job->job.nodes)));
}

void Rewrite(World& world, Job& job) {
  job.comment = world.timeline.Percent(60) ? "[site] " + job.comment + ",checked" : "mine now";
  world.timeline.Trace("slurm: the comment of job {} is {}", job.id.value, job.comment);
}

void RewriteComment(World& world, Replica&) {
  const JobPtr job = AnyLiveJob(world);
  if (!job) return;
  job->comment_was_rewritten = true;
  Rewrite(world, job->job);
}

void InstallPlugin(World& world, Replica&) {
  const bool stingy = world.timeline.Percent(30);
  world.slurm.job_submit = [&world, stingy](Job& job) {
    if (!stingy) return Rewrite(world, job);
    job.per_node.memory_mib = std::min<std::uint64_t>(job.per_node.memory_mib, 1024);
  };
  world.timeline.After(world.timeline.UpTo(Seconds(20)), [&world] { world.slurm.job_submit = {}; });
}

void FailNode(World& world, Replica&) {
  if (world.slurm.nodes.empty()) return;
  const SlurmNode& node = world.timeline.OneOf(world.slurm.nodes).second;
  if (node.OutOfService() || node.external) return;
  world.slurm.Fail(node.name);
  // The operator reboots it, which ends its containers.
  world.timeline.After(Seconds(35) + world.timeline.UpTo(Seconds(10)), [&world, name = node.name] {
    for (const auto& [uid, life] : std::map(world.kubernetes.pods)) {
      if (life->pod.node_name == name) world.kubernetes.Stop(life, 1);
    }
    world.slurm.nodes.at(name).booted = world.timeline.ThisSecond();
    world.slurm.Resume(name);
  });
}

// Only the guard can hold a node for as long as somebody else's drain lasts.
void DrainForMaintenance(World& world, Replica&) {
  if (world.slurm.nodes.empty()) return;
  const SlurmNode& node = world.timeline.OneOf(world.slurm.nodes).second;
  if (node.OutOfService() || !world.site.guarded) return;
  world.slurm.Drain(node.name, "maintenance");
  world.timeline.After(world.timeline.UpTo(Seconds(50)),
                       [&world, name = node.name] { world.slurm.Resume(name); });
}

bool IsSound(World& world, const std::string& node) {
  return world.kubernetes.IsInTouch(node) && !world.kubernetes.removed_nodes.contains(node);
}

// Kubernetes' controllers give up on the pods of a node that is out of touch.
void LoseKubelet(World& world, Replica&) {
  FakeKubernetes& kubernetes = world.kubernetes;
  const std::string node = world.timeline.OneOf(kubernetes.nodes).first;
  if (!IsSound(world, node)) return;
  kubernetes.CutOffKubelet(node);
  const Duration length = world.timeline.UpTo(Seconds(200));
  world.timeline.After(world.timeline.UpTo(length), [&, node] {
    for (const auto& [uid, life] : std::map(kubernetes.pods)) {
      if (life->pod.node_name != node || !life->exists || !life->running || life->slow_kubelet)
        continue;
      kubernetes.DeclareFailed(life);
      if (world.timeline.Percent(50)) kubernetes.ForceDelete(life);
    }
  });
  world.timeline.After(length, [&, node] { kubernetes.ReconnectKubelet(node); });
}

void RemoveNode(World& world, Replica&) {
  const std::string node = world.timeline.OneOf(world.kubernetes.nodes).first;
  if (!IsSound(world, node)) return;
  world.kubernetes.RemoveNode(node);
  world.timeline.After(world.timeline.UpTo(Seconds(40)), [&world, node] {
    world.slurm.resumed_at[node] = world.timeline.Now();
    world.kubernetes.PublishNode(node);
  });
}

// It is cordoned. If it has no slurmd, it may instead shrink or lose its label.
void EditNode(World& world, Replica&) {
  const std::string name = world.timeline.OneOf(world.kubernetes.nodes).first;
  const int roll = world.site.HasSlurmd(name) ? 0 : world.timeline.Between(0, 2);
  const auto set = [&world, name, roll](bool edited) {
    Node& node = world.kubernetes.nodes.at(name);
    if (roll == 0) node.cordoned = edited;
    if (roll == 1) node.allocatable["cpu"] = Quantity::Whole(kNodeSize.cpus - (edited ? 1 : 0));
    if (roll == 2) node.labels[std::string(names::kExternalNode)] = edited ? "false" : "true";
    if (!world.kubernetes.removed_nodes.contains(name)) world.kubernetes.PublishNode(name);
  };
  set(true);
  world.timeline.After(world.timeline.UpTo(Seconds(30)), [set] { set(false); });
}

Duration Outage(World& world) {
  const Duration length =
      world.timeline.UpTo(world.timeline.Percent(25) ? kLongestOutage : Seconds(3));
  world.DisturbUntil(world.timeline.Now() + length);
  return length;
}

void RefuseWrites(World& world, Replica&) {
  constexpr Write kWrites[] = {Write::kBind,     Write::kBind,   Write::kCondition, Write::kDelete,
                               Write::kComplete, Write::kCancel, Write::kExclude,   Write::kDrain,
                               Write::kClaim,    Write::kNode,   Write::kResize,    Write::kAmend};
  const Write write = kWrites[world.timeline.Between(0, std::ssize(kWrites) - 1)];
  if (!world.refusals.emplace(write, "the site forbids it").second) return;
  world.timeline.Trace("writes of kind {} are refused", static_cast<int>(write));
  const Duration length = world.timeline.UpTo(Seconds(20));
  // A refused write is tried again only after a long pause.
  world.DisturbUntil(world.timeline.Now() + length + Seconds(write == Write::kCondition ? 20 : 0));
  world.timeline.After(length, [&world, write] { world.refusals.erase(write); });
}

void SpoilNetworkBriefly(World& world, Replica&) {
  SpoilNetwork(world, world.timeline.UpTo(Seconds(30)));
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
  int weight;
  void (*make)(World&, Replica&);
};

constexpr Mischief kMischiefs[] = {
    {17, CreatePod},          {11, FillGang},      {3, RecreateGang},     {8, CreateSandboxes},
    {8, DeletePod},           {4, ForceDeletePod}, {1, DeclarePodFailed}, {3, EditPod},
    {6, SubmitForeignJob},    {7, EndJob},         {1, SuspendJob},       {3, ShrinkJob},
    {3, RewriteComment},      {1, InstallPlugin},  {1, FailNode},         {1, DrainForMaintenance},
    {1, LoseKubelet},         {1, RemoveNode},     {2, EditNode},         {2, RefuseWrites},
    {2, SpoilNetworkBriefly}, {7, CrashBerth},     {3, ExpireWatch},      {2, StopSlurm},
    {2, HangSlurm},           {2, StopApiServer},  {1, MislabelPod},      {1, FailProlog},
    {4, EditNewPod},          {3, RollOut},        {4, PlaceObstacle},    {2, RequeueJob},
};

}  // namespace

void SpoilNetwork(World& world, Duration length) {
  // A call that is late may arrive this long after it was made.
  constexpr Seconds kLongestDelay{28};
  world.fault_percent = world.timeline.Between(1, 2) * 8;
  world.faulty_until = std::max(world.faulty_until, world.timeline.Now() + length);
  world.DisturbUntil(world.faulty_until + kLongestDelay);
}

void MakeMischief(World& world, Replica& berth) {
  int total = 0;
  for (const Mischief& mischief : kMischiefs) total += mischief.weight;
  int roll = world.timeline.Between(0, total - 1);
  for (const Mischief& mischief : kMischiefs) {
    roll -= mischief.weight;
    if (roll < 0) return mischief.make(world, berth);
  }
}

}  // namespace berth::sim
