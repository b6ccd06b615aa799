#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "scheduler/core/allocations/allocation.h"

namespace berth::core {

// A node that a new piece could land on.
struct Opening {
  NodeRoom room;
  Portion spare;  // What Slurm has yet to give to any job.
  bool has_idle_gpus = false;
};

// On the node with the most room, of those where no job has a GPU.
std::int64_t CountSeatsBesideIdleGpus(Portion seat, const std::vector<Opening>& openings);

// How large and how long a pool's next piece is. It learns from what Slurm does not grant.
class Growth {
 public:
  // Makes an order for one pod into one for as many as `wanted`, and excludes the nodes whose
  // kubelets would not take them.
  void Enlarge(Order& order, std::int64_t wanted, const std::vector<Opening>& openings,
               std::vector<std::string>& excluded) const;

  // Slurm has not granted `asked`. Each returns false if the next piece cannot ask for less.
  bool CutCpus(const JobRequest& asked, const Pooling& pod, Time now);
  bool CutMemory(const JobRequest& asked, const Pooling& pod, Time now);
  bool CutTime(const JobRequest& asked, const Pooling& pod);
  void CutToLeast(const Pooling& pod, Time now);
  // A piece has been granted, so larger ones may be tried again in time.
  void Recover(Time now);

 private:
  std::int64_t CountSeats(const Pooling& pod, std::int64_t wanted,
                          const std::vector<Opening>& openings) const;
  std::int64_t CountSeatsForGpus(const Pooling& pod, std::int64_t wanted,
                                 const std::vector<Opening>& openings) const;

  std::uint32_t most_cpus_ = UINT32_MAX;
  bool single_seat_ = false;
  Time cut_at_;
  std::uint32_t longest_minutes_ = kMostMinutes;
};

}  // namespace berth::core
