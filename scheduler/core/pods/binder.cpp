#include "scheduler/core/pods/binder.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "scheduler/core/explain/waits.h"
#include "scheduler/core/pods/managed_pod.h"

namespace berth::core {
namespace {

// A conflict is routine, but this many in a row are somebody's way of refusing.
constexpr int kConflictsThatAreRoutine = 5;

// The API server gives up on a request after a minute, so a Binding cannot land later than this.
constexpr Seconds kLongestDoubt{90};

}  // namespace

Fit CheckSeat(const Placement& placement, const Pod& pod, const Allocation& allocation,
              const std::string& slurm_node, const JobRequest& request,
              const std::optional<Part>& part) {
  const NodeGrant& grant = allocation.Record().On(slurm_node).per_node;
  if (request.confinement != Confinement::kNone &&
      !ReachOf(pod, request.confinement).FitsIn(part ? part->portion : Portion::Of(grant))) {
    return {Fit::Verdict::kNo, "", "the pod's limits are more than the job holds for it"};
  }
  if (!part) {
    return placement.Check(pod, request, slurm_node, allocation.devices.On(slurm_node), grant.gpus);
  }
  JobRequest own = request;
  own.gpus = part->gpus;
  own.exact_gpus = request.exact_gpus && part->gpus > 0;
  Fit fit = placement.Check(pod, own, slurm_node,
                            allocation.devices.LeftFor(pod.uid, slurm_node, allocation.seats),
                            grant.gpus);
  if (fit.devices.gpu_indexes.size() > part->gpus) fit.devices.gpu_indexes.resize(part->gpus);
  return fit;
}

Fit Binder::Prepare(Allocation& allocation, const std::string& slurm_node,
                    const JobRequest& request, const std::optional<Part>& part) {
  Fit fit = CheckSeat(context_.placement, *pod_.Object(), allocation, slurm_node, request, part);
  if (std::string obstacle = deps_.allocations.neighbours.FindObstacle(
          allocation, slurm_node, /*lacks_room=*/fit.verdict == Fit::Verdict::kNo);
      !obstacle.empty()) {
    fit = {Fit::Verdict::kWait, fit.node, std::move(obstacle)};
  }
  // Slurm keeps a GPU for a pod that has lost its claim only for as long as that pod's job lasts.
  if (!fit.devices.claims.empty() && deps_.nodes.HasClaims(slurm_node) &&
      context_.placement.HasUnknownDeviceHolder(slurm_node)) {
    fit = {Fit::Verdict::kWait, fit.node, "waiting for a pod to stop that may have any device"};
  }
  if (fit.verdict == Fit::Verdict::kFits && IsPinnedOn(fit.node) &&
      !allocation.devices.AreKnown()) {
    allocation.WantSomeRead();
    fit.verdict = Fit::Verdict::kWait;
    fit.why = "reading which cores the job has";
  }
  confinement_ = request.confinement;
  const Seat* seat = allocation.seats.Find(pod_.Uid());
  if (fit.verdict == Fit::Verdict::kNo) {
    pod_.Unprepare();
  } else if (!seat || seat->slurm_node != slurm_node || seat->node != fit.node ||
             seat->pod->requests != pod_.Object()->requests) {
    allocation.seats.Reserve({.pod = pod_.Object(),
                              .slurm_node = slurm_node,
                              .node = fit.node,
                              .since = context_.Now(),
                              .portion = part ? std::optional(part->portion) : std::nullopt,
                              .gpus = part ? part->gpus : 0},
                             &request);
    if (pod_.Is(PodState::kWaiting)) pod_.Enter(PodState::kPreparing);
  }
  if (fit.verdict != Fit::Verdict::kNo) {
    allocation.seats.SetGpuIndexes(pod_.Uid(), fit.devices.gpu_indexes);
  }
  awaits_devices_ = fit.devices.claims.empty();
  if (!awaits_devices_) context_.placement.Promise(pod_.Uid(), fit.devices);
  if (!fit.volume_steps.empty() || !fit.devices.claims.empty() ||
      !pod_.Object()->extended_claim.empty()) {
    Preparing().Advance(pod_.Object(), fit);
  }
  if (fit.verdict != Fit::Verdict::kFits) {
    fit.why = fmt::format("node {}: {}", slurm_node, fit.why);
    context_.agenda.TouchWhenPlacementChanges(pod_.Key());
  }
  return fit;
}

// Only a read tells a job's cores, so only pods that an agent will pin wait for that. One that is
// not at work now pins them once it is.
bool Binder::IsPinnedOn(const std::string& node) const {
  return context_.config.confines && context_.placement.AgentOn(node) != Placement::Agent::kAbsent;
}

Preparation& Binder::Preparing() {
  if (!preparation_) preparation_ = std::make_unique<Preparation>(context_, pod_.Key());
  return *preparation_;
}

void Binder::UndoPreparation(bool may_return) {
  const bool runs = pod_.Is(PodState::kBound) && !pod_.Object()->node_name.empty();
  // A seat that waits for its devices must not sit on others meanwhile.
  const bool waits =
      pod_.Is(PodState::kWaiting) || (pod_.Is(PodState::kPreparing) && awaits_devices_);
  if ((runs || waits) && !context_.placement.ClaimsReservedFor(pod_.Uid()).empty()) {
    Preparing().ReleaseClaims(pod_.Object());
  }
  if (!pod_.Is(PodState::kWaiting) || may_return) return;
  const std::vector<VolumeStep> steps = context_.placement.StepsToUndoVolumes(*pod_.Object());
  if (!steps.empty()) Preparing().WriteVolumes(pod_.Object(), steps);
}

bool Binder::AwaitTurn() { return !context_.WaitUntil(pod_.Key(), bind_.NotBefore()); }

void Binder::Bind(Allocation& allocation, std::optional<Duration> limit,
                  std::optional<PlaceInGang> place) {
  allocation.seats.Take(pod_.Uid());
  if (place) allocation.seats.SetRank(pod_.Uid(), place->rank);
  pod_.Enter(PodState::kBinding);
  bind_.Begin();
  offered_version_ = pod_.Object()->resource_version;
  const Seat& seat = *allocation.seats.Find(pod_.Uid());
  PodMark mark{.installation = context_.installation,
               .key = pod_.Key(),
               .job = allocation.JobNumber(),
               .slurm_node = seat.slurm_node,
               .pod = pod_.Uid(),
               .parent = allocation.Mark().parent,
               .terms = allocation.Mark().terms,
               .members = allocation.Mark().members,
               .replace_before_time_limit = pod_.replace_before_time_limit,
               .granted = allocation.DescribeGrant(seat.slurm_node),
               .confinement = confinement_};
  if (IsPinnedOn(seat.node)) mark.pinning = allocation.devices.PinningOn(seat.slurm_node);
  pod_.limiter.Describe(*pod_.Object(), mark);
  if (allocation.IsDescribed()) mark.submitted = allocation.Identity().submitted;
  if (seat.portion) {
    mark.seat = {*seat.portion, std::chrono::floor<Seconds>(context_.Now())};
    mark.seat->gpus = seat.gpus;
    if (limit) mark.seat->until = mark.seat->since + *limit;
  }
  pod_.share = mark.seat;
  if (const Order* order = allocation.Ordered(); order && order->cutoff)
    pod_.Warn({explain::CutForReservation(*order->cutoff)});
  StringMap of_job;
  if (!pod_.login_to_tell.empty()) {
    const Job& job = allocation.Record().On(seat.slurm_node);
    of_job = {{std::string(names::kJobUid), std::to_string(job.user_id)},
              {std::string(names::kJobUser), pod_.login_to_tell},
              {std::string(names::kJobAccount), job.account},
              {std::string(names::kJobPartition), job.partition}};
  }
  context_.Ask(BindPod{pod_.Object(), seat.node, std::move(mark), pod_.FirstSeen(),
                       fmt::format("{}", fmt::join(seat.gpu_indexes, ",")), std::move(place),
                       std::move(of_job)});
}

void Binder::Doubt(Allocation& allocation) {
  allocation.seats.Reserve(
      {.pod = pod_.Object(), .since = context_.Now(), .doubted_for = pod_.Key()}, nullptr);
  allocation.seats.Take(pod_.Uid());
  offered_version_ = pod_.Object()->resource_version;
  doubted_since_ = context_.Now();
  if (pod_.Is(PodState::kWaiting)) pod_.Enter(PodState::kInDoubt);
}

void Binder::Handle(const BindAnswered& event) {
  // The watch may have told first.
  if (!pod_.Is(PodState::kBinding)) return;
  Allocation& allocation = *pod_.Seated();
  if (event.result) {
    allocation.MarkUsed();
    return pod_.Enter(PodState::kBound);
  }
  const ApiError& error = event.result.error();
  const bool conflict =
      error.kind == ApiError::Kind::kConflict || error.kind == ApiError::Kind::kNotFound;
  const bool refused = error.kind == ApiError::Kind::kRefused;
  bind_.Fail(context_.Now(), conflict ? Duration(5) : Duration(250), Seconds(20),
             allocation.Id().value);
  if (!conflict || bind_.Failures() > kConflictsThatAreRoutine) {
    const Reason reason = explain::BindingFailed(event.asked.node, error);
    failure_ = std::make_unique<Failure>(
        Failure{allocation.Id(), reason, error.kind != ApiError::Kind::kNoAnswer});
    pod_.explainer.Announce(pod_.Object(), reason, allocation.JobNumber());
  }
  doubted_since_ = context_.Now();
  const bool cannot_land = refused || IsOutdated();
  pod_.Enter(cannot_land ? PodState::kWaiting : PodState::kInDoubt);
}

void Binder::Handle(const VolumesPrepared& event) { Preparing().Handle(pod_.Object(), event); }

void Binder::Handle(const DevicesPrepared& event) { Preparing().Handle(pod_.Object(), event); }

bool Binder::IsOutdated() const { return pod_.Object()->resource_version > offered_version_; }

bool Binder::HasExpiredBy(Time time) const { return time >= doubted_since_ + kLongestDoubt; }

const Reason* Binder::FailureOn(const Allocation& allocation) const {
  return failure_ && failure_->allocation == allocation.Id() ? &failure_->reason : nullptr;
}

const Reason* Binder::ObjectionOn(const Allocation& allocation) const {
  return failure_ && failure_->is_objection ? FailureOn(allocation) : nullptr;
}

}  // namespace berth::core
