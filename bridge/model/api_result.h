#pragma once

#include <string>
#include <tl/expected.hpp>

namespace berth {

// How a call to Kubernetes' API server went wrong.
struct ApiError {
  enum class Kind {
    kRefused,   // It answered no, and did nothing.
    kConflict,  // The object has changed, perhaps through an echo of this very call.
    kNotFound,
    kFailed,    // It, or a webhook behind it, answered with an error. It may have acted.
    kNoAnswer,  // It may or may not have acted.
  };
  Kind kind = Kind::kNoAnswer;
  std::string message;

  // Whether the message is somebody's objection, which a user should hear.
  bool IsObjection() const { return kind == Kind::kRefused || kind == Kind::kFailed; }
};

template <typename T>
using ApiResult = tl::expected<T, ApiError>;

}  // namespace berth
