#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "scheduler/core/pools/cluster_use.h"
#include "scheduler/core/pools/lines.h"

namespace berth::core {

// Whether a pod's seat is, or would be, within what Slurm granted.
bool HasRoomFor(const Allocation& piece, const Pod& pod, const Booking& booking);

// The placeholders of all pools that have a node, and which of them a pod is seated on.
class Pieces {
 public:
  explicit Pieces(const Dependencies& deps) : deps_(deps), use_(deps.slurm) {}

  // After each change to the piece. `patience` is how long it may be nearly empty and take pods.
  void Note(const Allocation& piece, Duration patience);
  void Forget(const WorkloadKey& key);

  // The fullest piece that admits the pod, and whose node passes its filters; or null. A piece that
  // has retired comes last, and unless `desperate` only once a smaller one has been tried.
  const Allocation* Choose(const Pod& pod, const Booking& booking, bool desperate);
  // Whether the pod may be bound to it, as far as Slurm and policy go.
  bool Admits(const Allocation& piece, const Pod& pod, const Booking& booking) const;

  // Makes the order for a pool's next piece as large as the demand and the nodes call for.
  void Enlarge(Order& order, const Line& line, std::vector<std::string>& excluded);
  // Whether a node has the GPUs for a queued piece, and room for only some of its seats.
  bool CouldStartSmaller(const Order& order, const std::vector<std::string>& excluded);
  bool IsWantedByOthers(const Allocation& piece);

  // Takes in the queued pieces that an earlier leader left, so that they keep their places.
  void Inherit();
  // Of one of those, or else a new one.
  WorkloadKey KeyForNext(const std::string& terms, const PodUid& founder);

 private:
  struct Entry {
    AllocationId allocation;
    Portion size;
    Portion load;
    std::optional<Time> retires_at;  // While it is nearly empty.
    bool replaced = false;           // Its pool has got another piece since it retired.
    int recalls = 0;
  };
  using Pool = std::map<WorkloadKey, Entry>;

  bool HasRetired(const Entry& piece) const;
  bool WouldSlurmStartIt(const Allocation& piece, const Booking& booking) const;
  std::int64_t MillicpusToGrowBy(const std::string& terms) const;
  std::vector<Opening> OpeningsFor(const Order& order, const std::vector<std::string>& excluded);

  const Dependencies& deps_;
  Context& context_ = deps_.context;
  ClusterUse use_;
  std::map<std::string, Pool> pools_;  // By their terms.
  std::map<WorkloadKey, std::string> terms_of_;
  std::multimap<std::string, AllocationId> inherited_;
};

}  // namespace berth::core
