#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "bridge/model/result.h"

namespace berth {

// A Kubernetes quantity in thousandths, rounded up as the API server rounds it. Sums saturate.
struct Quantity {
  std::int64_t milli = 0;

  static Quantity Whole(std::int64_t units);
  std::int64_t RoundedUp() const;
  Quantity& operator+=(Quantity other);
  auto operator<=>(const Quantity&) const = default;
};

[[nodiscard]] Result<Quantity> ParseQuantity(std::string_view text);
// As a manifest would spell it: 500m, 2, 256Mi.
std::string FormatQuantity(Quantity amount);

// By resource name: cpu, memory, pods, nvidia.com/gpu...
using Resources = std::map<std::string, Quantity, std::less<>>;

// Zero when absent.
Quantity AmountOf(const Resources& resources, std::string_view name);

}  // namespace berth
