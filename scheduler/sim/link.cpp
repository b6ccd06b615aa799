#include "scheduler/sim/link.h"

#include "bridge/slurm/words/words.h"
#include "scheduler/sim/confinement_promises.h"
#include "scheduler/sim/device_promises.h"
#include "scheduler/sim/external_promises.h"
#include "scheduler/sim/gang_promises.h"
#include "scheduler/sim/parent_promises.h"
#include "scheduler/sim/pool_promises.h"
#include "scheduler/sim/promises.h"
#include "scheduler/sim/service_promises.h"

namespace berth::sim {
namespace {

tl::unexpected<ApiError> ApiFailure(ApiError::Kind kind, std::string message) {
  return tl::unexpected(ApiError{kind, std::move(message)});
}

PodPtr CopyOf(const LifePtr& life) { return std::make_shared<const Pod>(life->pod); }

}  // namespace

SlurmResult<void> Link::ReachSlurm(std::optional<Write> write) {
  if (calls_left_-- <= 0) return tl::unexpected(SlurmError{.message = "timed out"});
  if (!write || !world_.refusals.contains(*write)) return {};
  return tl::unexpected(SlurmError{SlurmError::Kind::kRefused, world_.refusals.at(*write)});
}

SlurmResult<Job> Link::Submit(const Submission& submission, std::string_view) {
  return ReachSlurm().and_then([&]() -> SlurmResult<Job> {
    if (world_.Faulty()) return tl::unexpected(slurm::Refusal("MaxJobCount"));
    if (const auto judged = world_.slurm.Judge(submission, /*only_test=*/false); !judged) {
      return tl::unexpected(judged.error());
    }
    // The reply says less than a read does.
    const Job& job = world_.slurm.Submit(submission)->job;
    Job reply{job.id, job.state, job.starting, false, job.kind, job.user_id};
    reply.nodes = job.nodes;
    reply.external = job.external;
    reply.partition = job.partition;
    reply.account = job.account;
    reply.qos = job.qos;
    if (job.nodes.size() == 1) reply.per_node = {job.per_node.cpus, job.per_node.memory_mib};
    return reply;
  });
}

SlurmResult<Job> Link::Test(const Submission& submission) {
  return ReachSlurm()
      .and_then([&] { return world_.slurm.Judge(submission, /*only_test=*/true); })
      .map([&] { return Job{.nodes = {"n1"}, .start = world_.timeline.Now()}; });
}

SlurmResult<std::optional<Job>> Link::ReadJob(JobId id) {
  return ReachSlurm().map([&] {
    const JobPtr found = world_.slurm.Find(id);
    if (!found) return std::optional<Job>();
    std::vector<Job> components;
    for (const JobPtr& it : found->job.offset == 0 ? found->Components() : std::vector{found})
      components.push_back(world_.slurm.ReadInDetail(*it));
    return std::optional(JoinComponents(std::move(components)));
  });
}

SlurmResult<core::JobList> Link::ListJobs() {
  world_.last_list = nullptr;
  world_.last_listed_at = world_.timeline.Now();
  return ReachSlurm().map([&] { return world_.last_list = world_.slurm.List(); });
}

std::optional<Job> Link::Recall(JobId id) {
  const auto& list = world_.last_list;
  if (!list || world_.timeline.Now() > world_.last_listed_at + slurm::kRecallTime)
    return std::nullopt;
  const auto found = std::ranges::find(*list, id, &Job::id);
  return found == list->end() ? std::nullopt : std::optional(*found);
}

void Link::End(JobId id, JobState state) {
  const JobPtr job = world_.slurm.Find(id);
  CheckEnding(world_, *job);
  job->ended_by_berth = true;
  world_.slurm.End(job, state);
}

SlurmResult<void> Link::Complete(JobId id, int exit_code) {
  return ReachSlurm(Write::kComplete).map([&] {
    const JobPtr job = world_.slurm.Find(id);
    if (!job || (job->job.Ended() && job->whole.size() <= 1)) return;
    for (const JobPtr& component : job->Components()) {
      component->exit_code = exit_code;
      End(component->job.id, exit_code == 0 ? JobState::kCompleted : JobState::kFailed);
    }
  });
}

SlurmResult<void> Link::Cancel(JobId id) {
  return ReachSlurm(Write::kCancel).map([&] { End(id, JobState::kCancelled); });
}

SlurmResult<void> Link::Amend(const Job& job, const Amendment& amendment) {
  return ReachSlurm(Write::kAmend)
      .and_then([&] { return world_.slurm.Judge(amendment.submission, /*only_test=*/true); })
      .map([&] { world_.slurm.Amend(world_.slurm.Find(job.id), amendment); });
}

SlurmResult<void> Link::Exclude(const Job& job, const std::string& host_list) {
  return ReachSlurm(Write::kExclude).and_then([&]() -> SlurmResult<void> {
    const JobPtr record = world_.slurm.Find(job.id);
    if (!record || record->job.state != JobState::kPending)
      return tl::unexpected(slurm::Refusal("Job is no longer pending execution"));
    world_.slurm.Exclude(record, host_list);
    return {};
  });
}

SlurmResult<void> Link::Adjust(JobId id, const Adjustment& adjustment) {
  return ReachSlurm(Write::kComment).map([&] {
    world_.slurm.Adjust(world_.slurm.Find(id), adjustment);
  });
}

std::optional<PosixIds> Link::LookUp(const PosixName& name) {
  const auto found = world_.users.find(name);
  return found == world_.users.end() ? std::nullopt : std::optional(found->second);
}

SlurmResult<SlurmSettings> Link::ReadSettings() {
  return ReachSlurm().map([&] { return world_.slurm.Settings(); });
}

SlurmResult<std::vector<SlurmNode>> Link::ListNodes() {
  return ReachSlurm().map([&] {
    std::vector<SlurmNode> nodes;
    for (const auto& [name, node] : world_.slurm.nodes)
      nodes.push_back(*world_.slurm.ReadNode(name));
    return nodes;
  });
}

SlurmResult<std::vector<SlurmReservation>> Link::ListReservations() {
  return ReachSlurm().map([&] { return world_.slurm.reservations; });
}

SlurmResult<SlurmNode> Link::ReadNode(const std::string& name) {
  return ReachSlurm().and_then([&] { return world_.slurm.ReadNode(name); });
}

SlurmResult<void> Link::Drain(const std::string& node, const std::string& reason) {
  return ReachSlurm(Write::kDrain).map([&] { world_.slurm.Drain(node, reason); });
}

SlurmResult<void> Link::Undrain(const std::string& node) {
  return ReachSlurm(Write::kDrain).map([&] {
    CheckResume(world_.slurm.nodes.at(node));
    // A cordon's drain is lifted on what Berth knew a moment ago, as an operator's is.
    if (!JobInDrainReason(world_.slurm.nodes.at(node).reason)) {
      world_.slurm.resumed_at[node] = world_.timeline.Now();
    }
    world_.slurm.Undrain(node);
  });
}

SlurmResult<void> Link::CreateNode(const ExternalNode& node) {
  return ReachSlurm(Write::kNode).and_then([&] { return world_.slurm.CreateNode(node); });
}

SlurmResult<void> Link::DeleteNode(const std::string& node) {
  return ReachSlurm(Write::kNode).and_then([&] {
    CheckNodeDeletion(world_.slurm.nodes.at(node));
    return world_.slurm.DeleteNode(node);
  });
}

ApiResult<void> Link::ReachApi(std::optional<Write> write) {
  if (calls_left_-- <= 0) return ApiFailure(ApiError::Kind::kNoAnswer, "timed out");
  if (!write || !world_.refusals.contains(*write)) return {};
  return ApiFailure(ApiError::Kind::kRefused, world_.refusals.at(*write));
}

ApiResult<LifePtr> Link::ReachPod(const Pod& pod, Write write, bool same_version) {
  return ReachApi(write).and_then([&]() -> ApiResult<LifePtr> {
    const LifePtr life = world_.kubernetes.Find(pod.uid);
    if (!life) return ApiFailure(ApiError::Kind::kNotFound, "not found");
    if (same_version && life->pod.resource_version != pod.resource_version) {
      return ApiFailure(ApiError::Kind::kConflict, "conflict");
    }
    return life;
  });
}

ApiResult<void> Link::Bind(const Pod& pod, const std::string& node, const StringMap& annotations) {
  JobPtr on_node = named_;
  for (const JobPtr& component : named_->Components()) {
    if (world_.refusals.contains(Write::kBind)) component->had_a_binding_refused = true;
    if (std::ranges::count(component->granted, node) > 0) on_node = component;
  }
  return ReachPod(pod, Write::kBind, true).map([&](const LifePtr& life) {
    life->job = on_node;
    CheckBinding(world_, *life, node);
    if (IsInside(*life)) CheckSeatInside(world_, *life, node);
    if (IsPieceOfPool(*named_)) CheckSeatInPool(world_, *life, annotations);
    for (const auto& [key, value] : annotations) life->pod.annotations[key] = value;
    CheckPlacementByParent(*life, node);
    CheckEarlierPodsHaveStopped(world_, *life, node);
    CheckPlaceInGang(world_, *life, node);
    if (const auto pinning = ReadPodMark(life->pod)->pinning) life->cores = pinning->cores;
    CheckConfinedAtBinding(world_, *life, node);
    CheckDevicesAtBinding(world_, *life, node);
    for (const ResourceClaim* claim : world_.dra.ClaimsOf(life->pod)) {
      for (const auto& [request, id] : claim->allocation->devices) life->devices[id] = claim->name;
    }
    world_.kubernetes.Bind(life, node);
  });
}

ApiResult<PodPtr> Link::SetUnscheduled(const core::ExplainPod& explanation) {
  return ReachPod(*explanation.pod, Write::kCondition, true).map([&](const LifePtr& life) {
    life->pod.unscheduled_message = explanation.message;
    life->pod.called_unschedulable = explanation.unschedulable;
    life->pod.wait_record = explanation.record;
    world_.kubernetes.Publish(life);
    return CopyOf(life);
  });
}

ApiResult<PodPtr> Link::Resize(const Pod& pod, const std::vector<NewLimit>& limits) {
  return ReachPod(pod, Write::kResize, true).map([&](const LifePtr& life) {
    std::vector<NewLimit> record;
    ApplyLimits(limits, life->pod, record);
    world_.kubernetes.Publish(life);
    return CopyOf(life);
  });
}

ApiResult<void> Link::SetDisruptionTarget(const Pod& pod, const Reason&) {
  return ReachPod(pod, Write::kCondition, false).map([](const LifePtr&) {});
}

ApiResult<void> Link::Delete(const Pod& pod, std::optional<Seconds> grace_period) {
  return ReachPod(pod, Write::kDelete, false).map([&](const LifePtr& life) {
    CheckEviction(world_, *life, named_);
    if (grace_period) CheckShortenedGrace(world_, *life, *grace_period);
    world_.kubernetes.Delete(life, grace_period);
  });
}

ApiResult<void> Link::Evict(const Pod& pod) {
  return ReachPod(pod, Write::kDelete, false).and_then([&](const LifePtr& life) -> ApiResult<void> {
    CheckReplacement(world_, *life);
    const std::string controller = pod.controller ? pod.controller->name : "";
    const bool counts = life->pod.ready && !life->pod.Ending();
    if (counts &&
        world_.kubernetes.CountReady(controller) <= world_.kubernetes.budgets[controller]) {
      return ApiFailure(ApiError::Kind::kRefused, "it would violate the pod's disruption budget");
    }
    world_.kubernetes.Delete(life);
    return {};
  });
}

ApiResult<PodPtr> Link::ReadPod(const std::string& ns, const std::string& name) {
  return ListPods(ns).and_then([&](const std::vector<PodPtr>& pods) -> ApiResult<PodPtr> {
    for (const PodPtr& pod : pods) {
      if (pod->name == name) return pod;
    }
    return ApiFailure(ApiError::Kind::kNotFound, "not found");
  });
}

ApiResult<std::vector<PodPtr>> Link::ListPods(const std::string& ns) {
  return ReachApi().map([&] {
    std::vector<PodPtr> pods;
    for (const auto& [uid, life] : world_.kubernetes.pods) {
      if (life->exists && life->pod.ns == ns) pods.push_back(CopyOf(life));
    }
    return pods;
  });
}

ApiResult<core::Owner> Link::ReadOwner(const OwnerName& owner) {
  return ReachApi().and_then([&]() -> ApiResult<core::Owner> {
    const bool is_served = !owner.api_version.starts_with(kSchedulingApi) ||
                           owner.api_version == world_.site.scheduling_api;
    const auto found = world_.kubernetes.owners.find(owner.name);
    if (is_served && found != world_.kubernetes.owners.end()) return found->second;
    return ApiFailure(ApiError::Kind::kNotFound, "not found");
  });
}

// There is no provisioner, so a claim stays unbound.
ApiResult<void> Link::Take(const VolumeStep&) { return ReachApi(Write::kVolume); }

ApiResult<ResourceClaim> Link::CreateExtendedClaim(const Pod&, const ResourceClaim& claim) {
  return ReachApi(Write::kClaim).and_then([&]() -> ApiResult<ResourceClaim> {
    if (world_.dra.claims.contains(claim.name))
      return ApiFailure(ApiError::Kind::kConflict, "exists");
    ResourceClaim made = claim;
    made.is_extended = true;
    return world_.dra.Publish(made);
  });
}

ApiResult<ResourceClaim> Link::ReachClaim(const ResourceClaim& claim) {
  return ReachApi(Write::kClaim).and_then([&]() -> ApiResult<ResourceClaim> {
    const auto found = world_.dra.claims.find(claim.name);
    if (found == world_.dra.claims.end()) return ApiFailure(ApiError::Kind::kNotFound, "not found");
    if (found->second.resource_version == claim.resource_version) return found->second;
    return ApiFailure(ApiError::Kind::kConflict, "conflict");
  });
}

ApiResult<ResourceClaim> Link::SetFinalizers(const ResourceClaim& claim) {
  return ReachClaim(claim).map([&](ResourceClaim stored) {
    stored.finalizers = claim.finalizers;
    return world_.dra.Publish(stored);
  });
}

ApiResult<ResourceClaim> Link::SetStatus(const ResourceClaim& claim, bool allocation_is_new) {
  return ReachClaim(claim).map([&](ResourceClaim stored) {
    stored.reserved_for = claim.reserved_for;
    if (allocation_is_new || !claim.allocation) stored.allocation = claim.allocation;
    CheckClaimWrite(world_, stored);
    return world_.dra.Publish(stored);
  });
}

ApiResult<PodPtr> Link::NameExtendedClaim(const Pod& pod, const ExtendedClaim& claim) {
  return ReachPod(pod, Write::kClaim, true).map([&](const LifePtr& life) {
    life->pod.extended_claim = claim.name;
    world_.kubernetes.Publish(life);
    return CopyOf(life);
  });
}

}  // namespace berth::sim
