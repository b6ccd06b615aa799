#pragma once

#include <memory>
#include <string_view>

#include "bridge/model/device.h"
#include "bridge/model/result.h"

// The part of CEL that device selectors use. docs/reference/devices.md lists it.
namespace berth::cel {

inline constexpr std::size_t kLongestSelector = 10 * 1024;  // As the API server allows.
inline constexpr int kDeepestSelector = 32;
inline constexpr int kMostPatterns = 8;

struct Expression;

class Selector {
 public:
  // The error names what is not supported, or says where the text stops being CEL.
  [[nodiscard]] static Result<Selector> Compile(std::string_view text);

  // An error is one of CEL's at run time, such as a missing key.
  [[nodiscard]] Result<bool> Matches(std::string_view driver, const Device& device) const;

 private:
  std::shared_ptr<const Expression> root_;
};

}  // namespace berth::cel
