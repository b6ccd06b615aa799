#include "scheduler/core/pools/growth.h"

#include <algorithm>

namespace berth::core {
namespace {

// Each try that is too large costs a job, so a size that was cut doubles no more often than this.
constexpr Seconds kBetweenDoublings{10};
constexpr std::int64_t kMostDoublings = 16;

std::int64_t SeatsIn(const Opening& opening, Portion seat) {
  return std::min(opening.room.pods, seat.TimesIn(opening.spare));
}

}  // namespace

std::int64_t CountSeatsBesideIdleGpus(Portion seat, const std::vector<Opening>& openings) {
  std::int64_t most = 0;
  for (const Opening& it : openings) {
    if (it.has_idle_gpus) most = std::max(most, seat.TimesIn(it.spare));
  }
  return most;
}

// No other job can use the node's GPUs, so the piece has a seat for each, whether or not pods wait.
std::int64_t Growth::CountSeatsForGpus(const Pooling& pod, std::int64_t wanted,
                                       const std::vector<Opening>& openings) const {
  std::int64_t room = CountSeatsBesideIdleGpus(pod.portion, openings);
  if (room == 0) {
    for (const Opening& it : openings) {
      const SlurmNode& node = *it.room.node;
      room = std::max(
          room,
          pod.portion.TimesIn(Portion::Of({node.cpus, node.counts_memory ? node.memory_mib : 0})));
    }
  }
  const std::int64_t allowed = single_seat_ ? 1 : pod.portion.TimesIn(Portion::Of({most_cpus_}));
  return std::max<std::int64_t>(std::min({wanted, room, allowed}), 1);
}

std::int64_t Growth::CountSeats(const Pooling& pod, std::int64_t wanted,
                                const std::vector<Opening>& openings) const {
  if (single_seat_ || openings.empty()) return 1;
  const Portion seat = pod.portion;
  const Opening best =
      std::ranges::max(openings, {}, [&](const Opening& it) { return SeatsIn(it, seat); });
  const std::int64_t free = SeatsIn(best, seat);
  const std::int64_t allowed = seat.TimesIn(Portion::Of({std::min(pod.max_cpus, most_cpus_)}));
  const std::int64_t seats = std::max<std::int64_t>(std::min({wanted, free, allowed}), 1);

  // Slurm grants whole CPUs. The rest of the last one gets memory too, as far as the node has that
  // much for each CPU.
  const SlurmNode& node = *best.room.node;
  const std::uint32_t cpus = (seat * seats).Cpus();
  const std::uint64_t mib =
      node.counts_memory ? node.memory_mib * cpus / std::max(node.cpus, 1U) : 0;
  const std::int64_t filling = seat.TimesIn(Portion::Of({cpus, mib}));
  return std::max(seats, std::min(filling, free > 0 ? free : best.room.pods));
}

void Growth::Enlarge(Order& order, std::int64_t wanted, const std::vector<Opening>& openings,
                     std::vector<std::string>& excluded) const {
  const Pooling& pod = *order.pooling;
  JobRequest& request = order.request;
  if (pod.minutes) {
    // Later pods need all of their time too, so a piece with no more than that is of no use to
    // them.
    const std::uint32_t minutes =
        std::min({*pod.minutes * 2, pod.longest_minutes, longest_minutes_});
    if (minutes <= *pod.minutes) return;
    (request.time_limit_minutes ? request.time_limit_minutes : request.implied_minutes) = minutes;
  }
  const std::int64_t seats =
      pod.gpus > 0 ? CountSeatsForGpus(pod, wanted, openings) : CountSeats(pod, wanted, openings);
  if (seats == 1) return;
  request.cpus = (pod.portion * seats).Cpus();
  request.memory_mib = (pod.portion * seats).Mebibytes();
  if (request.cpus == pod.portion.Cpus() || pod.gpus > 0) return;
  for (const Opening& opening : openings) {
    if (opening.room.pods < seats) excluded.push_back(opening.room.node->name);
  }
  std::ranges::sort(excluded);
}

bool Growth::CutCpus(const JobRequest& asked, const Pooling& pod, Time now) {
  if (asked.cpus <= pod.portion.Cpus()) return false;
  most_cpus_ = std::max(asked.cpus / 2, pod.portion.Cpus());
  cut_at_ = now;
  return true;
}

bool Growth::CutMemory(const JobRequest& asked, const Pooling& pod, Time now) {
  if (CutCpus(asked, pod, now)) return true;
  if (asked.memory_mib <= pod.portion.Mebibytes()) return false;
  CutToLeast(pod, now);
  single_seat_ = true;
  return true;
}

bool Growth::CutTime(const JobRequest& asked, const Pooling& pod) {
  const auto minutes = asked.Minutes();
  if (!pod.minutes || minutes <= pod.minutes) return false;
  longest_minutes_ = *pod.minutes + (*minutes - *pod.minutes) / 2;
  return true;
}

void Growth::CutToLeast(const Pooling& pod, Time now) {
  most_cpus_ = pod.portion.Cpus();
  cut_at_ = now;
}

void Growth::Recover(Time now) {
  const std::int64_t doublings = std::min((now - cut_at_) / kBetweenDoublings, kMostDoublings);
  if (doublings == 0) return;
  single_seat_ = false;
  most_cpus_ = std::min<std::uint64_t>(std::uint64_t{most_cpus_} << doublings, UINT32_MAX);
  cut_at_ = now;
}

}  // namespace berth::core
