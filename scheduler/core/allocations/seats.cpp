#include "scheduler/core/allocations/seats.h"

#include <fmt/format.h>

#include <algorithm>

#include "bridge/model/gpus.h"

namespace berth::core {

NodeGrant NeedsOf(const Pod& pod) {
  const Portion portion = Portion::RequestedBy(pod);
  const std::uint64_t gpus = std::min<std::uint64_t>(GpusAmong(pod.requests), INT32_MAX);
  return {portion.Cpus(), portion.Mebibytes(), static_cast<std::uint32_t>(gpus)};
}

NodeGrant NeedsOf(const JobRequest& request) {
  return {request.cpus, request.memory_mib, request.gpus};
}

bool Covers(const NodeGrant& grant, const NodeGrant& needs) {
  return needs.cpus <= grant.cpus && needs.gpus <= grant.gpus &&
         (grant.memory_mib == 0 || needs.memory_mib <= grant.memory_mib);
}

void Seats::Reserve(Seat seat, const JobRequest* request) {
  const PodUid uid = seat.pod->uid;
  if (const Seat* earlier = Find(uid); earlier && earlier->slurm_node == seat.slurm_node) {
    seat.state = earlier->state;
    seat.is_only_claimed = earlier->is_only_claimed;
    seat.is_surplus = earlier->is_surplus;
    seat.rank = seat.rank ? seat.rank : earlier->rank;
    CountLoad(*earlier, -1);
  } else {
    Free(uid);
  }
  CountLoad(seat, +1);
  if (seat.portion) {
    context_.placement.Occupy(seat.pod, *seat.portion, seat.gpus, request, seat.slurm_node,
                              seat.node);
  } else if (!seat.slurm_node.empty()) {
    context_.placement.Occupy(seat.pod, request, seat.slurm_node, seat.node);
  }
  seats_.insert_or_assign(uid, std::move(seat));
}

void Seats::CountLoad(const Seat& seat, int sign) {
  if (!seat.portion) return;
  Portion& load = loads_[seat.slurm_node];
  load = load + *seat.portion * sign;
  if (load == Portion()) loads_.erase(seat.slurm_node);
}

Portion Seats::Load() const {
  Portion most;
  for (const auto& [node, load] : loads_) most = Widest(most, load);
  return most;
}

bool Seats::FitIn(const Job& job) const {
  return std::ranges::all_of(loads_, [&](const auto& entry) {
    return entry.second.FitsIn(Portion::Of(job.On(entry.first).per_node));
  });
}

void Seats::Refresh(const PodPtr& pod) {
  const auto seat = seats_.find(pod->uid);
  if (seat != seats_.end() && seat->second.pod->requests == pod->requests) seat->second.pod = pod;
}

void Seats::Take(const PodUid& uid) {
  Seat& seat = seats_.at(uid);
  if (!seat.MayRun()) seat.state.MoveTo(SeatState::kTaken);
}

void Seats::TakeForUnseenPod(const std::string& slurm_node) {
  const PodUid uid = UnseenOn(slurm_node);
  seats_.try_emplace(uid, Seat{.slurm_node = slurm_node, .since = context_.Now()});
  Take(uid);
  context_.placement.OccupyUnseen({ClaimName(uid)}, slurm_node);
}

void Seats::FreeDevicesOfUnseen(const PodUid& uid) { context_.placement.Vacate({ClaimName(uid)}); }

bool Seats::NoteGpuRival(const PodUid& uid, JobId rival) {
  return std::exchange(seats_.at(uid).gpu_rival, rival) != rival;
}

void Seats::MakeOverdue(const PodUid& uid, const WorkloadKey& key, JobId job) {
  Seat& seat = seats_.at(uid);
  seat.state.MoveTo(SeatState::kOverdue);
  nodes_.Claim(seat.slurm_node, ClaimName(uid), {key, job, seat.pod});
}

void Seats::Free(PodUid uid) {
  const auto freed = seats_.extract(uid);
  if (!freed) return;
  const Seat& seat = freed.mapped();
  CountLoad(seat, -1);
  if (seat.state.Is(SeatState::kOverdue)) nodes_.Unclaim(seat.slurm_node, ClaimName(uid));
  if (seat.pod && !seat.slurm_node.empty()) context_.placement.Vacate(uid);
  if (!seat.pod) FreeDevicesOfUnseen(uid);
}

void Seats::FreeUnseen() {
  for (auto seat = seats_.begin(); seat != seats_.end();) {
    const auto current = seat++;
    if (!current->second.pod) Free(current->first);
  }
}

void Seats::FreeDoubtsOfOthers(const WorkloadKey& owner) {
  std::erase_if(seats_, [&](const auto& entry) {
    const WorkloadKey& workload = entry.second.doubted_for;
    return !workload.value.empty() && workload != owner;
  });
}

// Unseen pods of several jobs may be on one node.
std::string Seats::ClaimName(const PodUid& uid) const {
  return fmt::format("{} {}", serial_, uid.value);
}

const Seat* Seats::Find(const PodUid& uid) const {
  const auto found = seats_.find(uid);
  return found == seats_.end() ? nullptr : &found->second;
}

bool Seats::AnyTaken() const {
  return std::ranges::any_of(seats_, [](const auto& entry) { return entry.second.MayRun(); });
}

}  // namespace berth::core
