#include "scheduler/core/pools/pools.h"

#include <fmt/format.h>

#include "scheduler/core/explain/pool_waits.h"
#include "scheduler/core/ordering/seating.h"
#include "scheduler/core/ordering/terms.h"

namespace berth::core {
namespace {

// After this, a retired piece is better than none.
constexpr Seconds kWaitForReplacement{10};

// What pods must agree on to share a placeholder. A time limit is each pod's own, but one that has
// none must not land on a job that was cut to another's.
std::string TermsOfPool(const Order& order) {
  JobRequest shared = order.request;
  if (order.pooling->minutes) shared.time_limit_minutes = 0;
  // Pieces that hold GPUs are a pool of their own.
  if (order.pooling->gpus > 0) shared.working_dir += "\ngpus";
  return Digest(
      fmt::format("{}\n{}\n{}\n{}\n{}\n{}", TermsOf(shared), order.mark.ns, order.mark.parent.value,
                  shared.name, shared.comment, shared.working_dir),
      24);
}

}  // namespace

bool Pools::Take(ManagedPod& pod, Order& order, Wait& wait) {
  if (!order.pooling) {
    lines.Forget(pod.Uid());
    return false;
  }
  if (Booking* booking = AwaitTurnToFound(pod, order, wait)) {
    const WorkloadKey piece = pieces.KeyForNext(booking->terms, pod.Uid());
    lines.BeginFounding(piece, booking->line);
    shared_.pods.Assign(pod, piece);
  }
  return true;
}

Booking* Pools::AwaitTurnToFound(ManagedPod& pod, Order& order, Wait& wait) {
  const WorkloadKey key = pod.Key();
  order.mark.terms = TermsOfPool(order);
  Booking& booking = lines.Book(pod, order);
  Line& line = *booking.line;
  if (line.founding != key) {
    lines.EndFounding(key);
    const bool is_first = line.waiting.begin()->second == pod.Uid();
    if (is_first && SeekSeat(pod, booking, wait)) return nullptr;
    if (!is_first || line.founding || context_.WaitUntil(key, line.waste.Until())) {
      if (!context_.WaitUntil(key, booking.since + kQuietStart))
        wait.Say(line.delay.value_or(explain::PoolIsGrowing()));
      return nullptr;
    }
  }
  if (AwaitPause(shared_, pod, wait)) {
    lines.Forget(pod.Uid());
    return nullptr;
  }
  booking.founds = true;
  return &booking;
}

bool Pools::SeekSeat(ManagedPod& pod, Booking& booking, Wait& wait) {
  const bool is_blocked = wait.IsFor(Cause::kQueued, Cause::kSubmissionRejected);
  const bool desperate =
      is_blocked && !context_.WaitUntil(pod.Key(), booking.since + kWaitForReplacement);
  const Allocation* piece = pieces.Choose(*pod.Object(), booking, desperate);
  if (piece == nullptr) {
    context_.agenda.TouchWhenPlacementChanges(pod.Key());
    return false;
  }
  lines.StepOut(booking);
  booking.founds = false;
  shared_.pods.Assign(pod, piece->Key());
  wait.Clear();
  return true;
}

}  // namespace berth::core
