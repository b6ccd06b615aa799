#pragma once

#include <map>
#include <string>

#include "scheduler/core/base/machine.h"
#include "scheduler/core/nodes/nodes.h"

namespace berth::core {

enum class SeatState {
  kReserved,  // Kept for a pod that is certainly not bound.
  kTaken,     // Its pod may be running.
  kOverdue,   // Its pod may be running, and the job holds the node no longer: a drain does.
};

template <>
struct StateTable<SeatState> {
  using enum SeatState;
  static constexpr std::string_view kNames[] = {"Reserved", "Taken", "Overdue"};
  static constexpr Transition<SeatState> kTransitions[] = {{kReserved, kTaken}, {kTaken, kOverdue}};
};

// What a pod asks of its node, in Slurm's units.
NodeGrant NeedsOf(const Pod& pod);
NodeGrant NeedsOf(const JobRequest& request);
bool Covers(const NodeGrant& grant, const NodeGrant& needs);

// One pod's share of a grant, on one node.
struct Seat {
  // Null for a pod that Berth has never seen: it may have been force-deleted while Berth was away.
  PodPtr pod;
  // Both are empty while all that is known is that an earlier Berth may have sent a Binding.
  std::string slurm_node;
  std::string node;
  Time since;
  bool is_surplus = false;  // The job has no room for it beside the others, so its pod must go.
  bool is_only_claimed = false;  // Only the pod's own mark says that it is on this node.
  WorkloadKey doubted_for;       // The pod's workload, while the seat has no node.
  // Where pods may share a node. Any other seat is its node's whole grant.
  std::optional<Portion> portion;
  std::uint32_t gpus = 0;  // With a portion.
  std::vector<std::uint32_t> gpu_indexes;
  std::optional<std::uint32_t> rank;  // In a gang, from its Binding on.
  Machine<SeatState> state{SeatState::kReserved};
  JobId gpu_rival;  // The last native job that its pod was warned of.

  bool IsLeaving() const { return is_surplus || pod->Ending(); }
  bool MayRun() const { return !state.Is(SeatState::kReserved); }
};

// The seats of one allocation. Each takes room in Placement, and an overdue one drains its node.
class Seats {
 public:
  Seats(Context& context, Nodes& nodes) : context_(context), nodes_(nodes) {}

  // Makes the pod's seat, or moves it. `request` is what Slurm was asked for, if that is known.
  void Reserve(Seat seat, const JobRequest* request);
  // Takes a newer copy of the pod, unless that needs another seat.
  void Refresh(const PodPtr& pod);
  // The pod may be running from now on.
  void Take(const PodUid& uid);
  void SetGpuIndexes(const PodUid& uid, std::vector<std::uint32_t> indexes) {
    seats_.at(uid).gpu_indexes = std::move(indexes);
  }
  void SetRank(const PodUid& uid, std::uint32_t rank) { seats_.at(uid).rank = rank; }
  void MakeSurplus(const PodUid& uid) { seats_.at(uid).is_surplus = true; }
  void TakeForUnseenPod(const std::string& slurm_node);
  void FreeDevicesOfUnseen(const PodUid& uid);
  // Returns whether the pod has yet to be warned of it.
  bool NoteGpuRival(const PodUid& uid, JobId rival);
  void MakeOverdue(const PodUid& uid, const WorkloadKey& key, JobId job);
  void Free(PodUid uid);
  void FreeUnseen();
  // Workloads share tags, so the pods of several may be in doubt about one job.
  void FreeDoubtsOfOthers(const WorkloadKey& owner);

  // What an unseen pod goes by.
  static PodUid UnseenOn(const std::string& slurm_node) { return {"unseen on " + slurm_node}; }

  const Seat* Find(const PodUid& uid) const;
  const std::map<PodUid, Seat>& All() const { return seats_; }
  // Whether a pod may be running on any seat.
  bool AnyTaken() const;
  // The most that the portions on one node add up to.
  Portion Load() const;
  Portion LoadOn(const std::string& slurm_node) const {
    const auto load = loads_.find(slurm_node);
    return load == loads_.end() ? Portion() : load->second;
  }
  // Whether the portions on each node fit in what the job has there.
  bool FitIn(const Job& job) const;

 private:
  std::string ClaimName(const PodUid& uid) const;
  void CountLoad(const Seat& seat, int sign);

  Context& context_;
  Nodes& nodes_;
  const Ticket serial_ = context_.NextTicket();
  std::map<PodUid, Seat> seats_;
  std::map<std::string, Portion> loads_;  // By node.
};

}  // namespace berth::core
