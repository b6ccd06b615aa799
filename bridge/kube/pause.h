#pragma once

#include <condition_variable>
#include <mutex>
#include <random>
#include <stop_token>

#include "bridge/model/time.h"

namespace berth::kube {

// Sleeps, unless a stop is requested.
inline void Pause(Duration length, const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, stop, length, [] { return false; });
}

// Adds up to half, so that clients that failed together do not return together.
inline Duration Jittered(Duration length) {
  std::random_device source;
  return length + Duration(std::uniform_int_distribution<long>(0, length.count() / 2)(source));
}

}  // namespace berth::kube
