// One pod's way from a seat to a node.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "scheduler/core/pods/managed_pod.h"

namespace berth::core {
namespace {

// A conflict is routine, but this many in a row are somebody's way of refusing.
constexpr int kConflictsThatAreRoutine = 5;

// A pod that shares its node has only its own part of the job's GPUs there.
Fit CheckNode(const Placement& placement, const Pod& pod, const Allocation& allocation,
              const std::string& slurm_node, const JobRequest& request,
              const std::optional<Part>& part) {
  if (!part || allocation.IsPooled()) {
    return placement.Check(pod, request, slurm_node, allocation.GresOn(slurm_node));
  }
  JobRequest own = request;
  own.gpus = part->gpus;
  own.exact_gpus = request.exact_gpus && part->gpus > 0;
  Fit fit = placement.Check(pod, own, slurm_node, allocation.GresLeftFor(pod.uid, slurm_node));
  if (fit.devices.gpu_indexes.size() > part->gpus) fit.devices.gpu_indexes.resize(part->gpus);
  return fit;
}

}  // namespace

Fit ManagedPod::Prepare(Allocation& allocation, const std::string& slurm_node,
                        const JobRequest& request, const std::optional<Part>& part) {
  Fit fit = CheckNode(context_.placement, *pod_, allocation, slurm_node, request, part);
  if (std::string obstacle = around_.allocations.neighbours.FindObstacle(
          allocation, slurm_node, /*lacks_room=*/fit.verdict == Fit::Verdict::kNo);
      !obstacle.empty()) {
    fit = {Fit::Verdict::kWait, fit.node, std::move(obstacle)};
  }
  const Seat* seat = allocation.seats.Find(pod_->uid);
  if (fit.verdict == Fit::Verdict::kNo) {
    Unprepare();
  } else if (!seat || seat->slurm_node != slurm_node || seat->node != fit.node ||
             seat->pod->requests != pod_->requests) {
    allocation.seats.Reserve({.pod = pod_,
                              .slurm_node = slurm_node,
                              .node = fit.node,
                              .since = context_.Now(),
                              .portion = part ? std::optional(part->portion) : std::nullopt,
                              .gpus = part ? part->gpus : 0},
                             &request);
    if (Is(State::kWaiting)) Enter(State::kPreparing);
  }
  if (fit.verdict != Fit::Verdict::kNo) {
    allocation.seats.SetGpuIndexes(pod_->uid, fit.devices.gpu_indexes);
  }
  awaits_devices_ = fit.devices.claims.empty();
  if (!awaits_devices_) context_.placement.Promise(pod_->uid, fit.devices);
  if (!fit.volume_steps.empty() || !fit.devices.claims.empty() || !pod_->extended_claim.empty()) {
    Preparing().Advance(pod_, fit);
  }
  if (fit.verdict != Fit::Verdict::kFits) {
    fit.why = fmt::format("node {}: {}", slurm_node, fit.why);
    context_.agenda.TouchWhenPlacementChanges(key_);
  }
  return fit;
}

Preparation& ManagedPod::Preparing() {
  if (!preparation_) preparation_ = std::make_unique<Preparation>(context_, key_);
  return *preparation_;
}

void ManagedPod::UndoPreparation(bool may_return) {
  const bool runs = Is(State::kBound) && !pod_->node_name.empty();
  // A seat that waits for its devices must not sit on others meanwhile.
  const bool waits = Is(State::kWaiting) || (Is(State::kPreparing) && awaits_devices_);
  if ((runs || waits) && !context_.placement.ClaimsReservedFor(pod_->uid).empty()) {
    Preparing().ReleaseClaims(pod_);
  }
  if (!Is(State::kWaiting) || may_return) return;
  const std::vector<VolumeStep> steps = context_.placement.StepsToUndoVolumes(*pod_);
  if (!steps.empty()) Preparing().WriteVolumes(pod_, steps);
}

void ManagedPod::Unprepare() {
  if (Is(State::kPreparing)) Enter(State::kWaiting);
}

bool ManagedPod::AwaitTurnToBind() { return !context_.WaitUntil(key_, bind_.NotBefore()); }

void ManagedPod::Bind(Allocation& allocation, std::optional<Duration> limit,
                      std::optional<PlaceInGang> place) {
  allocation.seats.Take(pod_->uid);
  if (place) allocation.seats.SetRank(pod_->uid, place->rank);
  Enter(State::kBinding);
  bind_.Begin();
  offered_version_ = pod_->resource_version;
  const Seat& seat = *allocation.seats.Find(pod_->uid);
  PodMark mark{.installation = context_.installation,
               .key = key_,
               .job = allocation.JobNumber(),
               .slurm_node = seat.slurm_node,
               .pod = pod_->uid,
               .parent = allocation.Mark().parent,
               .terms = allocation.Mark().terms,
               .members = allocation.Mark().members,
               .replace_before_time_limit = replace_before_time_limit,
               .granted = allocation.DescribeGrant()};
  if (allocation.IsDescribed()) mark.submitted = allocation.Identity().submitted;
  if (seat.portion) {
    mark.seat = {*seat.portion, std::chrono::floor<Seconds>(context_.Now())};
    mark.seat->gpus = seat.gpus;
    if (limit) mark.seat->until = mark.seat->since + *limit;
  }
  share_ = mark.seat;
  context_.Ask(BindPod{pod_, seat.node, std::move(mark), first_seen_,
                       fmt::format("{}", fmt::join(seat.gpu_indexes, ",")), std::move(place)});
}

void ManagedPod::Doubt(Allocation& allocation) {
  allocation.seats.Reserve({.pod = pod_, .since = context_.Now(), .doubter = key_}, nullptr);
  allocation.seats.Take(pod_->uid);
  offered_version_ = pod_->resource_version;
  doubted_since_ = context_.Now();
  if (Is(State::kWaiting)) Enter(State::kInDoubt);
}

void ManagedPod::Handle(const BindAnswered& event) {
  // The watch may have told first.
  if (!Is(State::kBinding)) return;
  Allocation& allocation = *Seated();
  if (event.result) {
    allocation.MarkUsed();
    return Enter(State::kBound);
  }
  const ApiError& error = event.result.error();
  const bool conflict =
      error.kind == ApiError::Kind::kConflict || error.kind == ApiError::Kind::kNotFound;
  const bool refused = error.kind == ApiError::Kind::kRefused;
  bind_.Fail(context_.Now(), conflict ? Duration(5) : Duration(250), Seconds(20),
             allocation.Id().value);
  if (!conflict || bind_.Failures() > kConflictsThatAreRoutine) {
    const Reason reason{
        refused ? Cause::kBindingRefused : Cause::kBindingFailed,
        fmt::format("Binding to node {} {}, and will be tried again: {}", event.asked.node,
                    refused ? "was refused" : "failed", error.message)};
    bind_failure_ = std::make_unique<BindFailure>(
        BindFailure{allocation.Id(), reason, error.kind != ApiError::Kind::kNoAnswer});
    explainer_.Announce(pod_, reason, allocation.JobNumber());
  }
  doubted_since_ = context_.Now();
  const bool cannot_land = refused || pod_->resource_version > offered_version_;
  Enter(cannot_land ? State::kWaiting : State::kInDoubt);
}

const Reason* ManagedPod::ObjectionOn(const Allocation& allocation) const {
  const bool there = bind_failure_ && bind_failure_->allocation == allocation.Id();
  return there && bind_failure_->is_objection ? &bind_failure_->reason : nullptr;
}

}  // namespace berth::core
