#include "scheduler/core/pools/pieces.h"

#include <fmt/format.h>

#include <algorithm>
#include <tuple>

#include "scheduler/core/nodes/closures.h"

namespace berth::core {
namespace {

constexpr int kNearlyEmptyBelowOneIn = 4;
constexpr int kMostRecalls = 8;

// Of the other pods' seats.
std::uint32_t CountTakenGpus(const Allocation& piece, const PodUid& except) {
  std::uint32_t gpus = 0;
  for (const auto& [uid, seat] : piece.seats.All()) gpus += uid == except ? 0 : seat.gpus;
  return gpus;
}

bool IsNearlyEmpty(const Allocation& piece) {
  // A smaller one would hold as many GPUs.
  if (!piece.seats.All().empty() && piece.seats.All().begin()->second.gpus > 0) return false;
  Portion size = Portion::Of(piece.Record().per_node);
  // Where Slurm rounds up to cores or to nodes, a smaller order would get no less.
  if (const Order* order = piece.Ordered()) {
    size.millicpus = std::min(size.millicpus, Portion::Of(NeedsOf(order->request)).millicpus);
  }
  const Portion scaled = piece.seats.Load() * kNearlyEmptyBelowOneIn;
  return size.Cpus() > 1 && scaled.millicpus < size.millicpus && scaled.bytes < size.bytes;
}

bool LastsLongEnough(const Job& job, const Booking& booking, Time now) {
  if (!job.end || (booking.parent_end && job.end >= booking.parent_end)) return true;
  if (const auto minutes = booking.pooling.minutes) {
    return *job.end >= now + std::chrono::minutes(*minutes);
  }
  // The pod has no limit of its own, and would get a whole DefaultTime in a job of its own.
  return *job.end - now >= now - job.start.value_or(now);
}

}  // namespace

bool HasRoomFor(const Allocation& piece, const Pod& pod, const Booking& booking) {
  const std::uint32_t gpus = booking.pooling.gpus;
  if (gpus > 0 && CountTakenGpus(piece, pod.uid) + gpus > piece.Record().per_node.gpus)
    return false;
  const Portion added = piece.seats.Find(pod.uid) ? Portion() : booking.pooling.portion;
  return (piece.seats.Load() + added).FitsIn(Portion::Of(piece.Record().per_node));
}

// As a new job of the pod's own, on the piece's node.
bool Pieces::WouldSlurmStartIt(const Allocation& piece, const Booking& booking) const {
  const Job& job = piece.Record();
  // Berth cannot tell whom a partition's lists let in, since an account may be allowed by way of
  // its parent. So after any change, Slurm judges the next piece.
  if (deps_.slurm.PartitionRulesChangedAt(job.partition) > piece.GrantedAt()) return false;
  const auto minutes = booking.pooling.minutes;
  const auto until =
      minutes ? std::optional(context_.Now() + std::chrono::minutes(*minutes)) : job.end;
  return !FindClosure(deps_.slurm, deps_.nodes, job, job.nodes.front(), context_.Now(), until);
}

bool Pieces::Admits(const Allocation& piece, const Pod& pod, const Booking& booking) const {
  const Job& job = piece.Record();
  if (!piece.Is(AllocationState::kStarting, AllocationState::kReady) || !piece.IsDescribed() ||
      !piece.IsListed() || job.preempting || piece.IsRetired() || job.nodes.size() != 1) {
    return false;
  }
  // Anybody can forge a mark, but not the owner.
  if (piece.Mark().terms != booking.terms || job.user_id != booking.request.user_id) return false;
  // A new leader would wait for no longer a grace period than the mark's.
  if (pod.grace_period > piece.Mark().grace_period) return false;
  // Nothing tells how much room an unseen pod takes.
  if (piece.seats.Find(Seats::UnseenOn(job.nodes.front()))) return false;
  if (!context_.placement.WhyUnheld(job).empty() || !WouldSlurmStartIt(piece, booking))
    return false;
  return HasRoomFor(piece, pod, booking) && LastsLongEnough(job, booking, context_.Now()) &&
         JudgeGranted(context_.config, pod, context_.NamespaceLabelsOf(pod), job);
}

bool Pieces::HasRetired(const Entry& piece) const {
  return piece.retires_at && *piece.retires_at <= context_.Now();
}

void Pieces::Note(const Allocation& piece, Duration patience) {
  const auto known = terms_of_.find(piece.Key());
  if (known != terms_of_.end() &&
      pools_.at(known->second).at(piece.Key()).allocation != piece.Id()) {
    Forget(piece.Key());
  }
  const auto [terms, is_new] = terms_of_.emplace(piece.Key(), piece.Mark().terms);
  Pool& pool = pools_[terms->second];
  if (is_new) {
    for (auto& [key, other] : pool) other.replaced = HasRetired(other);
  }
  Entry& entry = pool[piece.Key()];
  entry.allocation = piece.Id();
  entry.size = Portion::Of(piece.Record().per_node);
  entry.load = piece.seats.Load();
  if (!IsNearlyEmpty(piece)) {
    entry.retires_at.reset();
    entry.replaced = false;
  } else if (!entry.retires_at) {
    // One that was needed again is likely to be so once more.
    entry.retires_at = context_.Now() + patience * (1 << entry.recalls);
  }
}

void Pieces::Forget(const WorkloadKey& key) {
  const auto terms = terms_of_.extract(key);
  if (!terms) return;
  const auto pool = pools_.find(terms.mapped());
  pool->second.erase(key);
  if (pool->second.empty()) pools_.erase(pool);
}

const Allocation* Pieces::Choose(const Pod& pod, const Booking& booking, bool desperate) {
  const auto pool = pools_.find(booking.terms);
  if (pool == pools_.end() || !deps_.slurm.Problem().empty()) return nullptr;
  std::vector<Entry*> candidates;
  for (auto& [key, piece] : pool->second) {
    if (HasRetired(piece) && !piece.replaced && !desperate) continue;
    if ((piece.load + booking.pooling.portion).FitsIn(piece.size)) candidates.push_back(&piece);
  }
  std::ranges::sort(candidates, {}, [&](const Entry* piece) {
    const auto share = [](std::int64_t part, std::int64_t whole) { return part * 1024 / whole; };
    const std::int64_t fullness = std::max(share(piece->load.millicpus, piece->size.millicpus),
                                           share(piece->load.bytes, piece->size.bytes));
    return std::tuple(HasRetired(*piece), -fullness, piece->allocation);
  });
  for (Entry* candidate : candidates) {
    const Allocation* piece = deps_.allocations.Find(candidate->allocation);
    if (piece == nullptr || !Admits(*piece, pod, booking)) continue;
    const Fit fit = CheckSeat(context_.placement, pod, *piece, piece->Record().nodes.front(),
                              booking.request, Part{booking.pooling.portion, booking.pooling.gpus});
    if (fit.verdict == Fit::Verdict::kNo) continue;
    if (HasRetired(*candidate)) {
      candidate->retires_at.reset();
      candidate->replaced = false;
      candidate->recalls = std::min(candidate->recalls + 1, kMostRecalls);
    }
    return piece;
  }
  return nullptr;
}

// Twice the pool's load; or, if the next piece takes the place of retired ones, twice theirs.
std::int64_t Pieces::MillicpusToGrowBy(const std::string& terms) const {
  const auto pool = pools_.find(terms);
  if (pool == pools_.end()) return 0;
  std::int64_t all = 0;
  std::optional<std::int64_t> retired;
  for (const auto& [key, piece] : pool->second) {
    all += piece.load.millicpus;
    if (HasRetired(piece) && !piece.replaced) retired = retired.value_or(0) + piece.load.millicpus;
  }
  return 2 * retired.value_or(all);
}

std::vector<Opening> Pieces::OpeningsFor(const Order& order,
                                         const std::vector<std::string>& excluded) {
  std::map<std::string, Portion> since_list;
  std::set<std::string> with_new_gpu_jobs;
  for (const auto& [terms, pool] : pools_) {
    for (const auto& [key, piece] : pool) {
      const Allocation* allocation = deps_.allocations.Find(piece.allocation);
      if (allocation == nullptr) continue;
      const Job* listed = deps_.slurm.Listed(allocation->JobNumber());
      if (listed != nullptr && listed->state != JobState::kPending) continue;
      for (const std::string& node : allocation->Record().nodes) {
        since_list[node] = since_list[node] + HeldBy(allocation->Record());
        if (allocation->Record().per_node.gpus > 0) with_new_gpu_jobs.insert(node);
      }
    }
  }
  std::vector<Opening> openings;
  for (const NodeRoom& room :
       context_.placement.RoomFor(*order.pods.front(), order.request, excluded)) {
    const SlurmNode& node = *room.node;
    if (order.pooling->gpus > 0 && node.gpus < order.request.gpus) continue;
    Portion spare = Portion::Of({node.cpus, node.memory_mib}) - use_.HeldOn(node.name);
    if (const auto newer = since_list.find(node.name); newer != since_list.end()) {
      spare = spare - newer->second;
    }
    if (!node.counts_memory) spare.bytes = Portion::kMost;
    openings.push_back(
        {room, spare, !use_.AreGpusHeldOn(node.name) && !with_new_gpu_jobs.contains(node.name)});
  }
  return openings;
}

void Pieces::Enlarge(Order& order, const Line& line, std::vector<std::string>& excluded) {
  const std::int64_t wanted =
      order.pooling->gpus > 0
          ? order.request.gpus / order.pooling->gpus
          : std::max(std::ssize(line.waiting),
                     MillicpusToGrowBy(order.mark.terms) / order.pooling->portion.millicpus);
  line.growth.Enlarge(order, wanted, OpeningsFor(order, excluded), excluded);
}

bool Pieces::CouldStartSmaller(const Order& order, const std::vector<std::string>& excluded) {
  const Portion seat = order.pooling->portion;
  const std::int64_t now = CountSeatsBesideIdleGpus(seat, OpeningsFor(order, excluded));
  return now > 0 && !Portion::Of(NeedsOf(order.request))
                         .FitsIn(Portion::Of({(seat * now).Cpus(), (seat * now).Mebibytes()}));
}

bool Pieces::IsWantedByOthers(const Allocation& piece) {
  return std::ranges::any_of(piece.Record().nodes, [&](const std::string& name) {
    const SlurmNode* node = deps_.nodes.Find(name);
    return node != nullptr && use_.AnyWaitsFor(piece.Record(), *node);
  });
}

void Pieces::Inherit() {
  for (const Allocation* orphan : deps_.allocations.Orphans()) {
    if (orphan->Rules().takes_any_pod && orphan->Record().state == JobState::kPending) {
      inherited_.emplace(orphan->Mark().terms, orphan->Id());
    }
  }
}

WorkloadKey Pieces::KeyForNext(const std::string& terms, const PodUid& founder) {
  while (const auto entry = inherited_.extract(terms)) {
    const Allocation* orphan = deps_.allocations.Find(entry.mapped());
    if (orphan && orphan->Is(AllocationState::kUnclaimed)) return orphan->Key();
  }
  const std::string unique = fmt::format(
      "{} {} {}", founder.value, context_.Now().time_since_epoch().count(), context_.NextTicket());
  return {std::string(kPoolKeyPrefix) + Digest(unique, 24)};
}

}  // namespace berth::core
