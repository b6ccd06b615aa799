#pragma once

#include <span>
#include <string_view>

#include "bridge/model/pod.h"

// How much CPU and memory a pod can use, by its requests and its limits.
namespace berth {

// One of the two resources that Berth confines.
struct Metered {
  std::string_view name;
  std::int64_t Portion::* amount;
  Confinement confined_from;

  bool IsUnder(Confinement confinement) const { return confinement >= confined_from; }
  Quantity AsQuantity(std::int64_t value) const {
    return amount == &Portion::bytes ? Quantity::Whole(value) : Quantity{value};
  }
};

inline constexpr Metered kMeteredCpu{"cpu", &Portion::millicpus, Confinement::kCpu};
inline constexpr Metered kMeteredMemory{"memory", &Portion::bytes, Confinement::kCpuAndMemory};
inline constexpr const Metered* kAllMetered[] = {&kMeteredCpu, &kMeteredMemory};

// Whether the kubelet bounds what the whole pod uses of it.
bool IsLimited(const Pod& pod, const Metered& resource);

// The most that run at one time have together, each at the larger of its request and its limit.
Portion PeakOf(std::span<const Container> containers);

// What Slurm must book for the pod: its requests, or where it is confined and they are higher, its
// limits.
Portion ReachOf(const Pod& pod, Confinement confinement);

}  // namespace berth
