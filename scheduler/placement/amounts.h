#pragma once

#include <map>
#include <string>
#include <string_view>

#include "bridge/model/gpus.h"
#include "bridge/model/quantity.h"

namespace berth::placement {

// Thousandths of a unit. Wide, so that a total of saturated quantities can be taken apart again.
using Milli = __int128;

inline constexpr Milli kOne = 1000;
inline constexpr Milli kMebibyte = kOne << 20;

// Kubernetes resources, laid out so that those every pod asks for need no look-up.
struct Amounts {
  Milli pods = 0;
  Milli cpu = 0;
  Milli memory = 0;
  std::map<std::string, Milli, std::less<>> others;  // None is zero.

  static Amounts Of(const Resources& resources) {
    Amounts amounts;
    for (const auto& [name, quantity] : resources) {
      if (name == "pods") {
        amounts.pods = quantity.milli;
      } else if (name == "cpu") {
        amounts.cpu = quantity.milli;
      } else if (name == "memory") {
        amounts.memory = quantity.milli;
      } else if (quantity.milli != 0) {
        amounts.others.emplace(name, quantity.milli);
      }
    }
    return amounts;
  }

  static Amounts OfPod(const Resources& requests) {
    Amounts amounts = Of(requests);
    amounts.pods = kOne;
    return amounts;
  }

  Milli Other(std::string_view name) const {
    const auto found = others.find(name);
    return found == others.end() ? 0 : found->second;
  }

  Milli Gpus() const {
    Milli gpus = 0;
    for (const auto& [name, amount] : others) gpus += IsGpu(name) ? amount : 0;
    return gpus;
  }

  void Add(const Amounts& other, int sign) {
    pods += sign * other.pods;
    cpu += sign * other.cpu;
    memory += sign * other.memory;
    for (const auto& [name, amount] : other.others) {
      if ((others[name] += sign * amount) == 0) others.erase(name);
    }
  }
};

}  // namespace berth::placement
