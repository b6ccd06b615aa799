#include "scheduler/core/pools/piece_seating.h"

#include <algorithm>

#include "scheduler/core/explain/pool_waits.h"
#include "scheduler/core/explain/waits.h"

namespace berth::core {
namespace {

// Enough for the pool's own waiting pods to find that a piece is empty.
constexpr Duration kShortestIdleness{500};
// Enough for a controller to replace a pod.
constexpr Seconds kLongestIdlenessOfGpus{5};

}  // namespace

void PieceSeating::Advance(Allocation& job) {
  if (!piece_.roster.IsEmpty()) {
    const Pod& pod = *piece_.roster.Pods().begin()->second->Object();
    if (const Profile* profile = context_.ProfileFor(pod))
      idle_timeout_ = profile->pool.idle_timeout;
    if (GpusAmong(pod.requests) > 0)
      idle_timeout_ = std::min<Duration>(idle_timeout_, kLongestIdlenessOfGpus);
  }
  SeatAll(job);
  job.exclusions.Settle();
  if (!job.IsLive()) return;
  if (!job.IsDescribed()) job.WantSomeRead();
  EndIfIdle(job);
}

void PieceSeating::SeatAll(Allocation& job) {
  std::vector<ManagedPod*> waiting = piece_.roster.Waiting();
  if (waiting.empty()) return;
  if (!deps_.slurm.Problem().empty())
    return piece_.wait.Say(explain::SlurmOutage(deps_.slurm.Problem()));
  piece_.wait.Clear();
  if (piece_.seating.AwaitFacts(job)) return;
  // Until a pod may be running on it, the founder judges the piece as it would a job of its own.
  const bool is_new = job.Ordered() && !job.IsCommitted() && piece_.roster.IsWhole(job);
  if (is_new && !piece_.seating.AcceptsNew(job)) return;
  // It goes first, since it may give the piece back, which would end a pod just bound there.
  std::ranges::stable_partition(
      waiting, [&](const ManagedPod* pod) { return job.IsOrderedFor(pod->Uid()); });
  for (ManagedPod* pod : waiting) {
    Booking* booking = pools_.lines.Find(pod->Uid());
    if (booking && SeatOne(job, *pod, *booking, is_new && job.IsOrderedFor(pod->Uid()))) {
      if (!job.IsLive()) return;
      continue;
    }
    pod->Unprepare();
    pools_.Forget(pod->Uid());
  }
  if (!job.Is(AllocationState::kReady)) piece_.seating.AwaitReadiness(job);
}

// Returns whether the pod stays.
bool PieceSeating::SeatOne(Allocation& job, ManagedPod& pod, Booking& booking, bool founds) {
  const Pod& object = *pod.Object();
  JobSeeker& seeker = piece_.seeker;
  booking.reason.reset();
  const bool admitted = founds && !job.IsAdopted() ? HasRoomFor(job, object, booking)
                                                   : pools_.pieces.Admits(job, object, booking);
  if (!admitted) {
    if (founds) seeker.GiveBack(job, "it has too little room or time for the pod", kRareRetry);
    return founds;
  }
  const Fit fit = pod.binder.Prepare(job, job.Record().nodes.front(), booking.request,
                                     Part{booking.pooling.portion, booking.pooling.gpus});
  if (fit.verdict == Fit::Verdict::kNo) {
    // A node that is still booting may yet turn out to fit.
    if (founds && !job.Record().starting) {
      seeker.NoteMisfit();
      seeker.GiveBack(job, fit.why, kSoonRetry);
    }
    return founds;
  }
  if (!job.Is(AllocationState::kReady)) return true;

  const bool fits = fit.verdict == Fit::Verdict::kFits;
  const Reason* objection = fits ? pod.binder.ObjectionOn(job) : nullptr;
  const Time deadline = job.InStateSince() + context_.config.scheduler.node_wait_timeout;
  if (founds && (objection || !fits) && !context_.WaitUntil(pod.Key(), deadline)) {
    seeker.GiveBack(job, objection ? objection->message : fit.why, kRareRetry);
    return true;
  }
  if (objection != nullptr) {
    booking.reason = std::make_shared<const Reason>(*objection);
  } else if (!fits && !context_.WaitUntil(pod.Key(), booking.since + kQuietStart)) {
    booking.reason =
        std::make_shared<const Reason>(explain::SeatIsBeingPrepared(job.Record(), fit.why));
  }
  if (!fits || !pod.binder.AwaitTurn()) return true;
  // Kubernetes itself enforces a deadline.
  const auto minutes = booking.request.time_limit_minutes ? booking.pooling.minutes : std::nullopt;
  pod.binder.Bind(job,
                  minutes ? std::optional<Duration>(std::chrono::minutes(*minutes)) : std::nullopt);
  return true;
}

void PieceSeating::EndIfIdle(Allocation& job) {
  const bool in_use = piece_.roster.Any([](const ManagedPod& pod) {
    return pod.Is(PodState::kBound, PodState::kEvicting, PodState::kStopping) && !pod.IsOverdue();
  });
  const bool awaited = !in_use && piece_.roster.Any(&ManagedPod::Waits);
  if (in_use || (awaited && !job.Is(AllocationState::kReady))) return idle_since_.reset();
  idle_since_ = std::max(idle_since_.value_or(context_.Now()), job.InStateSince());

  piece_.seating.ReconcileAtNextList();
  const bool wanted = pools_.pieces.IsWantedByOthers(job);
  Duration patience = std::max(wanted ? Duration(0) : idle_timeout_, kShortestIdleness);
  if (awaited) patience = std::max<Duration>(patience, context_.config.scheduler.node_wait_timeout);
  if (context_.WaitUntil(job.Key(), *idle_since_ + patience) || job.IsNeeded()) return;
  job.EndIdle(wanted ? "it is empty, and another job waits" : "it is empty");
}

}  // namespace berth::core
