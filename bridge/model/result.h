#pragma once

#include <string>
#include <tl/expected.hpp>
#include <utility>

namespace berth {

// The error is a sentence for a person: it names the field, the value and the fix.
template <typename T>
using Result = tl::expected<T, std::string>;

inline tl::unexpected<std::string> Fail(std::string message) {
  return tl::unexpected<std::string>(std::move(message));
}

}  // namespace berth
