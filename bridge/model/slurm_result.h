#pragma once

#include <string>
#include <tl/expected.hpp>

#include "bridge/model/hindrance.h"

namespace berth {

struct SlurmError {
  enum class Kind {
    kRefused,   // The controller answered no, and did nothing.
    kNoAnswer,  // It may or may not have acted.
  };
  Kind kind = Kind::kNoAnswer;
  std::string message;
  Hindrance hindrance;  // What the words of a refusal mean.
};

template <typename T>
using SlurmResult = tl::expected<T, SlurmError>;

}  // namespace berth
