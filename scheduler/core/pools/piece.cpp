#include "scheduler/core/pools/piece.h"

#include <algorithm>

#include "scheduler/core/explain/pool_waits.h"

namespace berth::core {
namespace {

// How long a large piece may wait before a smaller one is tried. An Epilog or a preemption passes
// within the first, and the second gives backfill two of its usual cycles.
constexpr Seconds kWaitForRoom{2};
constexpr Seconds kWaitForTurn{60};

}  // namespace

ManagedPod* Piece::Founder() const {
  for (const auto& [arrival, pod] : roster.Pods()) {
    const Booking* booking = pod->Waits() ? pools_.lines.Find(pod->Uid()) : nullptr;
    if (booking != nullptr && booking->founds) return pod;
  }
  return nullptr;
}

Booking* Piece::FoundersBooking() const {
  const ManagedPod* founder = Founder();
  return founder != nullptr ? pools_.lines.Find(founder->Uid()) : nullptr;
}

const ReasonPtr& Piece::ReasonFor(const ManagedPod& pod) const {
  const Booking* booking = pools_.lines.Find(pod.Uid());
  return booking && booking->reason ? booking->reason : wait.Words();
}

void Piece::ObservePods() {
  for (const auto& [arrival, pod] : roster.Pods()) {
    if (pod->stopper.IsEvicting()) pools_.Forget(pod->Uid());
  }
}

// A piece has no user of its own to confirm: after a change, each of its pods has to book anew.
void Piece::AdvanceJob(Allocation& live) {
  const bool is_queued = live.Is(AllocationState::kQueued);
  if ((is_queued && !FindFounder(live)) || !planner.ConfirmParent(live)) return;
  if (!is_queued) return piece_seating_.Advance(live);
  if (queueing_.Confirm(live) && !SeekSeatForFounder() && !ShrinkInQueue(live))
    queueing_.Advance(live);
}

// A queued piece whose founder has left keeps its place in Slurm's queue, for the next in line.
// Returns whether it has a founder.
bool Piece::FindFounder(Allocation& queued) {
  if (roster.IsWhole(queued)) return true;
  if (const auto waiting = roster.Waiting(); !waiting.empty()) {
    queued.HandTo(waiting.front()->Object());
    return true;
  }
  const Line* line = pools_.lines.FoundedBy(roster.Key());
  ManagedPod* next =
      line && !line->waiting.empty() ? shared_.pods.Find(line->waiting.begin()->second) : nullptr;
  if (next == nullptr || !next->Waits() || next->Seated() != nullptr) {
    queued.Withdraw("its pods no longer wait for it");
  } else {
    pools_.lines.Find(next->Uid())->founds = true;
    shared_.pods.Assign(*next, roster.Key());
  }
  return false;
}

// A founder takes any seat that comes free before its own piece does.
bool Piece::SeekSeatForFounder() {
  ManagedPod* founder = Founder();
  return founder != nullptr && pools_.SeekSeat(*founder, *FoundersBooking(), wait);
}

// Returns whether it has given the piece back, to ask for a smaller or a shorter one.
bool Piece::ShrinkInQueue(Allocation& queued) {
  using enum Hindrance::Kind;
  Booking* booking = FoundersBooking();
  if (booking == nullptr) return false;
  Growth& growth = booking->line->growth;
  const Hindrance& why = queued.Record().hindrance;
  const JobRequest& asked = queued.Ordered()->request;
  const Pooling& pod = booking->pooling;
  const Time now = context_.Now();
  bool cut = false;
  if (why.Is(kTooLong)) {
    cut = growth.CutTime(asked, pod);
  } else if (why.Is(kTooMuchMemory)) {
    cut = growth.CutMemory(asked, pod, now);
  } else if (why.Is(kTooManyCpus, kNoSuchNodes)) {
    cut = growth.CutCpus(asked, pod, now);
  } else if (pod.gpus > 0) {
    cut = why.WaitsForNodes() && CouldStartSmaller(queued);
  } else if (asked.cpus > pod.portion.Cpus() &&
             (why.WaitsForNodes() || why.Is(kNodesDown, kNodesReserved))) {
    const Time due = queued.InStateSince() + (why.Is(kOthersAhead) ? kWaitForTurn : kWaitForRoom);
    cut = !context_.WaitUntil(roster.Key(), due) && growth.CutCpus(asked, pod, now);
  }
  if (cut) queued.Withdraw("Slurm does not grant that much now");
  return cut;
}

// Mostly it waits for GPUs, which a smaller piece would wait for just as long.
bool Piece::CouldStartSmaller(const Allocation& queued) {
  if (context_.WaitUntil(roster.Key(), queued.InStateSince() + kWaitForRoom)) return false;
  context_.agenda.TouchAt(roster.Key(), context_.Now() + kWaitForRoom);
  const Order& order = *queued.Ordered();
  return pools_.pieces.CouldStartSmaller(
      order, seeker.Evaluate(seeker.DemandsOf(order), order, /*heed_unsettled=*/false).excluded);
}

void Piece::SeekJob() {
  SendPodsHome();
  const bool has_found_seat = !roster.Live() && SeekSeatForFounder();
  if (!has_found_seat && seeker.MayOrder()) OrderForFounder();
  InformLine();
}

// Those that this piece will not seat look for one again, under their own keys.
void Piece::SendPodsHome() {
  const bool is_live = roster.Live() != nullptr;
  const bool is_unused =
      !is_live && !roster.Any([](const ManagedPod& pod) { return !pod.Waits(); });
  for (ManagedPod* pod : roster.Waiting()) {
    if (!pod->Is(PodState::kWaiting)) continue;
    const Booking* booking = pools_.lines.Find(pod->Uid());
    if (booking != nullptr && (is_live || (booking->founds && is_unused))) continue;
    pools_.Forget(pod->Uid());
    shared_.pods.Assign(*pod, pod->Home());
  }
}

void Piece::OrderForFounder() {
  ManagedPod& pod = *roster.Waiting().front();
  auto planned = planner.PlanAlone(pod);
  if (!planned || !planned->order.pooling) {
    // A pod that is refused must not hold up its line.
    if (planned || wait.IsPostponed()) pools_.Forget(pod.Uid());
    if (planned) context_.agenda.Touch(roster.Key());
    return;
  }
  Order& order = planned->order;
  order.mark.pod.clear();
  const Booking* booking = pools_.AwaitTurnToFound(pod, order, wait);
  if (booking == nullptr) return;
  if (booking->line->founding != roster.Key()) wait.Clear();
  pools_.lines.BeginFounding(roster.Key(), booking->line);
  seeker.Seek(std::move(order));
}

void Piece::Enlarge(Order& order, std::vector<std::string>& excluded) {
  if (const Booking* booking = FoundersBooking())
    pools_.pieces.Enlarge(order, *booking->line, excluded);
}

bool Piece::AskForLess(const JobRequest& asked, const Hindrance& hindrance) {
  Booking* booking = FoundersBooking();
  if (booking == nullptr || hindrance.passes) return false;
  Growth& growth = booking->line->growth;
  const bool cut = hindrance.Is(Hindrance::Kind::kTooLong)
                       ? growth.CutTime(asked, booking->pooling)
                       : growth.CutMemory(asked, booking->pooling, context_.Now());
  if (cut) context_.agenda.Touch(roster.Key());
  return cut;
}

// The next pod in line would waste a job in the same way.
void Piece::NoteWaste(Duration first) {
  if (const Booking* booking = FoundersBooking(); booking && !booking->has_own_constraints) {
    booking->line->waste.Fail(context_.Now(), first, Seconds(600));
  }
}

// Tells the pool what this piece can take, and its line whether to go on waiting for it.
void Piece::InformLine() {
  const WorkloadKey& key = roster.Key();
  const Allocation* live = roster.Live();
  const bool has_node = live && live->Is(AllocationState::kStarting, AllocationState::kReady);
  has_node ? pools_.pieces.Note(*live, piece_seating_.IdleTimeout()) : pools_.pieces.Forget(key);

  Line* line = pools_.lines.FoundedBy(key);
  if (line == nullptr) return;
  Booking* founder = FoundersBooking();
  const bool may_differ_from_line =
      founder && !founder->waits_alone &&
      (founder->has_own_constraints ||
       founder->repelled_by != context_.placement.RulesRepelling(*Founder()->Object()));
  if (has_node) {
    // Only Slurm's record tells until when the piece lasts, and so whom else it may take.
    if (!live->IsDescribed()) return;
    line->growth.Recover(context_.Now());
  } else if (may_differ_from_line && wait.HasCause()) {
    // Each of the others may have to ask for a piece of its own.
    if (live) line->growth.CutToLeast(founder->pooling, context_.Now());
    founder->waits_alone = true;
  } else if (founder || live || shared_.line.IsCalling(key)) {
    const bool waits_for_nodes = live && live->Record().hindrance.WaitsForNodes();
    if (wait.HasCause())
      pools_.lines.ShareDelay(*line, explain::BehindFounder(*wait.Words(), waits_for_nodes));
    return;
  }
  if (founder) pools_.lines.StepOut(*founder);
  pools_.lines.EndFounding(key);
}

}  // namespace berth::core
