// A piece of a pool that has a node: it binds the pods that come to it, and ends when none do.

#include <fmt/format.h>

#include <algorithm>

#include "scheduler/core/workloads/workload.h"

namespace berth::core {
namespace {

// Enough for the pool's own waiting pods to find that a piece is empty.
constexpr Duration kShortestIdleness{500};

}  // namespace

void Workload::AdvancePiece(Allocation& piece) {
  if (!pods_.empty()) {
    const Profile* profile = context_.ProfileFor(*pods_.begin()->second.Object());
    if (profile != nullptr) idle_timeout_ = profile->pool.idle_timeout;
  }
  SeatInPiece(piece);
  piece.exclusions.Settle();
  if (!piece.IsLive()) return;
  if (!piece.IsDescribed()) piece.WantSomeRead();
  EndPieceIfIdle(piece);
}

void Workload::SeatInPiece(Allocation& piece) {
  std::vector<ManagedPod*> waiting = WaitingPods();
  if (waiting.empty()) return;
  reason_.reset();
  if (!around_.slurm.Problem().empty()) {
    reason_ = OutageReason();
    return;
  }
  if (!piece.IsListed()) return;
  // Until a pod may be running on it, the founder judges the piece as it would a job of its own.
  const bool is_new = piece.Ordered() && !IsCommitted(piece) && IsWhole(piece);
  if (is_new && !JudgeGrant(piece)) return;
  // It goes first, since it may give the piece back, which would end a pod just bound there.
  std::ranges::stable_partition(
      waiting, [&](const ManagedPod* pod) { return piece.IsOrderedFor(pod->Object()->uid); });
  for (ManagedPod* pod : waiting) {
    const PodUid& uid = pod->Object()->uid;
    Booking* booking = commons_.pool_lines.Find(uid);
    if (booking && SeatOneInPiece(piece, *pod, *booking, is_new && piece.IsOrderedFor(uid))) {
      if (!piece.IsLive()) return;
      continue;
    }
    pod->Unprepare();
    commons_.pool_lines.Forget(uid);
  }
  if (!piece.Is(AllocationState::kReady)) AwaitReadiness(piece);
}

// Returns whether the pod stays.
bool Workload::SeatOneInPiece(Allocation& piece, ManagedPod& pod, Booking& booking, bool founds) {
  const Pod& object = *pod.Object();
  booking.reason.reset();
  const bool admitted = founds && !piece.IsAdopted()
                            ? HasRoomFor(piece, object, booking)
                            : commons_.pieces.Admits(piece, object, booking);
  if (!admitted) {
    if (founds) GiveBack(piece, "it has too little room or time for the pod", kRareRetry);
    return founds;
  }
  const Fit fit = pod.Prepare(piece, piece.Record().nodes.front(), booking.request,
                              Part{booking.pooling.portion});
  if (fit.verdict == Fit::Verdict::kNo) {
    // A node that is still booting may yet turn out to fit.
    if (founds && !piece.Record().starting) {
      ++misfits_;
      GiveBack(piece, fit.why, kSoonRetry);
    }
    return founds;
  }
  if (!piece.Is(AllocationState::kReady)) return true;

  const Reason* objection = pod.ObjectionOn(piece);
  if (fit.verdict == Fit::Verdict::kFits && objection != nullptr) {
    booking.reason = *objection;
  } else if (fit.verdict == Fit::Verdict::kWait &&
             !context_.WaitUntil(key_, booking.since + kQuietStart)) {
    booking.reason = {.cause = Cause::kStarting,
                      .message = fmt::format("The pod has a seat in Slurm job {}: {}",
                                             piece.JobNumber().value, fit.why),
                      .nodes = piece.Record().nodes};
  }
  const Time deadline = piece.InStateSince() + context_.config.scheduler.node_wait_timeout;
  if (founds && booking.reason && !context_.WaitUntil(key_, deadline)) {
    const std::string why = std::exchange(booking.reason, std::nullopt)->message;
    GiveBack(piece, why, kRareRetry);
  } else if (fit.verdict == Fit::Verdict::kFits && pod.AwaitTurnToBind()) {
    std::optional<Duration> limit;
    // Kubernetes itself enforces a deadline.
    if (booking.request.time_limit_minutes && booking.pooling.minutes) {
      limit = std::chrono::minutes(*booking.pooling.minutes);
    }
    pod.Bind(piece, limit, std::nullopt);
  }
  return true;
}

void Workload::EndPieceIfIdle(Allocation& piece) {
  const bool in_use = std::ranges::any_of(pods_, [](const auto& entry) {
    const ManagedPod& pod = entry.second;
    return pod.Is(PodState::kBound, PodState::kEvicting, PodState::kStopping) && !pod.IsOverdue();
  });
  const bool awaited = !in_use && !WaitingPods().empty();
  if (in_use || (awaited && !piece.Is(AllocationState::kReady))) return idle_since_.reset();
  idle_since_ = std::max(idle_since_.value_or(context_.Now()), piece.InStateSince());

  awaits_list_ = true;
  const bool wanted = commons_.pieces.IsWantedByOthers(piece);
  Duration patience = std::max(wanted ? Duration(0) : idle_timeout_, kShortestIdleness);
  if (awaited) patience = std::max<Duration>(patience, context_.config.scheduler.node_wait_timeout);
  if (context_.WaitUntil(key_, *idle_since_ + patience) || piece.IsNeeded()) return;
  piece.EndIdle(wanted ? "it is empty, and another job waits" : "it is empty");
}

}  // namespace berth::core
