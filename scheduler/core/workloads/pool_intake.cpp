// A pooled pod's way to a seat on a piece that is there, or to a new piece that it founds.

#include <algorithm>

#include "bridge/policy/text.h"
#include "bridge/protocol/pending.h"
#include "scheduler/core/workloads/workload.h"

namespace berth::core {
namespace {

// How long a large piece may wait before a smaller one is tried. An Epilog or a preemption passes
// within the first, and the second gives backfill two of its usual cycles.
constexpr Seconds kWaitForRoom{2};
constexpr Seconds kWaitForTurn{60};
// After this, a retired piece is better than none.
constexpr Seconds kWaitForReplacement{10};

}  // namespace

// Returns false if the pod does not pool, or if this workload is to ask Slurm for its piece.
bool Workload::AwaitSeatInPool(const Order& order) {
  Lines& lines = commons_.pool_lines;
  const Pod& pod = *order.pods.front();
  if (!order.pooling) {
    lines.Forget(pod.uid);
    if (kind_ == WorkloadKind::kPool) context_.agenda.Touch(key_);
    return kind_ == WorkloadKind::kPool;
  }
  Booking& booking = lines.Book(pods_.at(pod.uid), key_, order);
  Line& line = *booking.line;
  if (line.founding != key_) {
    lines.EndFounding(key_);
    const bool is_first = line.waiting.begin()->second == pod.uid;
    if (is_first && SeekSeat(pod, booking)) return true;
    if (!is_first || line.founding || context_.WaitUntil(key_, line.waste.Until())) {
      SayNoSeat(booking);
      return true;
    }
  }
  if (AwaitPause(order)) {
    lines.Forget(pod.uid);
    return true;
  }
  const WorkloadKey piece =
      kind_ == WorkloadKind::kPool ? key_ : commons_.pieces.KeyForNext(booking.terms, pod.uid);
  if (piece == key_ && line.founding != key_) reason_.reset();
  lines.BeginFounding(piece, booking.line);
  booking.founds = true;
  if (piece != key_) commons_.moves.push_back({pod.uid, piece});
  return piece != key_;
}

// Returns whether the pod moves to one.
bool Workload::SeekSeat(const Pod& pod, Booking& booking) {
  const bool blocked =
      reason_ && (reason_->cause == Cause::kQueued || reason_->cause == Cause::kSubmissionRejected);
  const bool desperate = blocked && !context_.WaitUntil(key_, booking.since + kWaitForReplacement);
  const Allocation* piece = commons_.pieces.Choose(pod, booking, desperate);
  if (piece == nullptr) {
    context_.agenda.TouchWhenPlacementChanges(key_);
    return false;
  }
  commons_.pool_lines.StepOut(booking);
  booking.founds = false;
  commons_.moves.push_back({pod.uid, piece->Key()});
  // It has not waited long enough to be told anything.
  reason_.reset();
  return true;
}

// A founder takes any seat that comes free before its own piece does.
bool Workload::SeekSeatForFounder() {
  Booking* booking = FoundersBooking();
  return booking != nullptr && SeekSeat(*WaitingPods().front()->Object(), *booking);
}

void Workload::SayNoSeat(const Booking& booking) {
  if (context_.WaitUntil(key_, booking.since + kQuietStart)) return;
  reason_ = booking.line->delay.value_or(
      Reason{Cause::kNoSeatInPool, "Waiting for a seat in the pod's pool, which is growing"});
}

// Null unless one pod waits here, and this piece is for it.
Booking* Workload::FoundersBooking() {
  if (kind_ != WorkloadKind::kPool) return nullptr;
  for (const ManagedPod* pod : WaitingPods()) {
    Booking* booking = commons_.pool_lines.Find(pod->Object()->uid);
    if (booking != nullptr && booking->founds) return booking;
  }
  return nullptr;
}

// Those that this piece will not seat wait as lone pods again.
void Workload::SendPodsHome() {
  if (kind_ != WorkloadKind::kPool || !commons_.moves.empty()) return;
  const Allocation* live = Live();
  const bool is_unused =
      !live && std::ranges::all_of(pods_, [](const auto& entry) { return entry.second.Waits(); });
  for (const auto& [uid, pod] : pods_) {
    if (!pod.Waits() || !pod.Is(PodState::kWaiting)) continue;
    const Booking* booking = commons_.pool_lines.Find(uid);
    if (booking != nullptr && (live || (booking->founds && is_unused))) continue;
    commons_.pool_lines.Forget(uid);
    commons_.moves.push_back({uid, {uid.value}});
  }
}

// A queued piece whose founder has left keeps its place in Slurm's queue, for the next in line.
// Returns whether it has a founder.
bool Workload::FindFounder(Allocation& queued) {
  if (IsWhole(queued)) return true;
  if (const auto waiting = WaitingPods(); !waiting.empty()) {
    queued.HandTo(waiting.front()->Object());
    return true;
  }
  const Line* line = commons_.pool_lines.FoundedBy(key_);
  if (line == nullptr || line->waiting.empty()) {
    queued.Withdraw("its pods no longer wait for it");
  } else {
    const PodUid& next = line->waiting.begin()->second;
    commons_.pool_lines.Find(next)->founds = true;
    commons_.moves.push_back({next, key_});
  }
  return false;
}

// Slurm has rejected a piece. Returns whether a smaller or a shorter one is tried at once.
bool Workload::AskForLess(const JobRequest& asked, const std::string& slurms_words) {
  Booking* booking = FoundersBooking();
  if (booking == nullptr || IsPassingRefusal(slurms_words)) return false;
  Growth& growth = booking->line->growth;
  const bool cut = SpeaksOfTimeLimit(slurms_words)
                       ? growth.CutTime(asked, booking->pooling)
                       : growth.CutMemory(asked, booking->pooling, context_.Now());
  if (cut) context_.agenda.Touch(key_);
  return cut;
}

// Returns whether it has given the piece back, to ask for a smaller or a shorter one.
bool Workload::ShrinkQueuedPiece(Allocation& queued) {
  Booking* booking = FoundersBooking();
  if (booking == nullptr) return false;
  Growth& growth = booking->line->growth;
  const std::string& why = queued.Record().reason;
  const JobRequest& asked = queued.Ordered()->request;
  const Pooling& pod = booking->pooling;
  const Time now = context_.Now();
  bool cut = false;
  if (SpeaksOfTimeLimit(why)) {
    cut = growth.CutTime(asked, pod);
  } else if (text::Mentions(why, {"Mem"})) {
    cut = growth.CutMemory(asked, pod, now);
  } else if (text::Mentions(why, {"Cpu", "CPU", "Billing", "PartitionConfig", "BadConstraints"})) {
    cut = growth.CutCpus(asked, pod, now);
  } else if (asked.cpus > pod.portion.Cpus() &&
             (WaitsForNodes(why) || text::Mentions(why, {"ReqNode"}))) {
    const Time due = queued.InStateSince() + (why == "Priority" ? kWaitForTurn : kWaitForRoom);
    cut = !context_.WaitUntil(key_, due) && growth.CutCpus(asked, pod, now);
  }
  if (cut) queued.Withdraw("Slurm does not grant that much now");
  return cut;
}

// Tells the pool what this piece can take, and its line whether to go on waiting for it.
void Workload::SettleFounding() {
  if (kind_ != WorkloadKind::kPool) return;
  const Allocation* live = Live();
  const bool has_node = live && live->Is(AllocationState::kStarting, AllocationState::kReady);
  has_node ? commons_.pieces.Note(*live, idle_timeout_) : commons_.pieces.Forget(key_);

  Lines& lines = commons_.pool_lines;
  Line* line = lines.FoundedBy(key_);
  if (line == nullptr) return;
  const Booking* founder = FoundersBooking();
  if (has_node) {
    // Only Slurm's record tells until when the piece lasts, and so whom else it may take.
    if (!live->IsDescribed()) return;
    line->growth.Recover(context_.Now());
  } else if (founder && founder->particular && reason_) {
    // Each of the others may have to ask for a piece of its own.
    if (live) line->growth.CutToLeast(founder->pooling, context_.Now());
  } else if (founder || live || commons_.line.IsCalling(key_)) {
    if (reason_) lines.ShareDelay(*line, *reason_);
    return;
  }
  if (founder) lines.StepOut(*founder);
  lines.EndFounding(key_);
}

}  // namespace berth::core
