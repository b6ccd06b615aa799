#pragma once

#include <algorithm>
#include <cstdint>

#include "bridge/model/job.h"
#include "bridge/model/quantity.h"

namespace berth {

struct Pod;

// CPU and memory as exactly as Kubernetes counts them: a pod's part of a grant that it shares.
struct Portion {
  static constexpr std::int64_t kMillicpusInCpu = 1000;
  static constexpr std::int64_t kBytesInMib = 1 << 20;
  // More than any node has, and little enough that no node's sum overflows.
  static constexpr std::int64_t kMost = 1LL << 47;

  std::int64_t millicpus = 0;
  std::int64_t bytes = 0;

  static Portion Among(const Resources& resources);
  static Portion RequestedBy(const Pod& pod);
  static Portion Of(const NodeGrant& grant) {
    const auto mib = std::min<std::uint64_t>(grant.memory_mib, kMost / kBytesInMib);
    return {grant.cpus * kMillicpusInCpu,
            mib == 0 ? kMost : static_cast<std::int64_t>(mib) * kBytesInMib};
  }

  // Rounded up, as Slurm must be asked for them.
  std::uint32_t Cpus() const {
    return std::clamp<std::int64_t>((millicpus + kMillicpusInCpu - 1) / kMillicpusInCpu, 0,
                                    INT32_MAX);
  }
  std::uint64_t Mebibytes() const { return (bytes + kBytesInMib - 1) / kBytesInMib; }

  bool FitsIn(Portion room) const { return millicpus <= room.millicpus && bytes <= room.bytes; }
  // Neither of its own amounts may be 0.
  std::int64_t TimesIn(Portion room) const {
    return std::max<std::int64_t>(std::min(room.millicpus / millicpus, room.bytes / bytes), 0);
  }

  Portion operator+(Portion other) const {
    return {millicpus + other.millicpus, bytes + other.bytes};
  }
  Portion operator-(Portion other) const {
    return {millicpus - other.millicpus, bytes - other.bytes};
  }
  Portion operator*(std::int64_t times) const { return {millicpus * times, bytes * times}; }
  bool operator==(const Portion&) const = default;
};

// The least that holds either.
inline Portion Widest(Portion a, Portion b) {
  return {std::max(a.millicpus, b.millicpus), std::max(a.bytes, b.bytes)};
}

}  // namespace berth
