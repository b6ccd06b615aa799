#pragma once

#include <atomic>
#include <functional>
#include <thread>
#include <vector>

#include "scheduler/core/base/events.h"
#include "scheduler/runtime/context.h"

namespace berth::runtime {

// Turns what happens in Kubernetes into the core's events, until it is destroyed.
class Watches {
 public:
  using Deliver = std::function<void(core::Event)>;

  Watches(const Context& context, Deliver deliver);
  ~Watches();

 private:
  struct Collection;
  void Follow(Collection collection);

  const Context& context_;
  const Deliver deliver_;
  std::atomic<std::size_t> unlisted_;
  std::vector<std::jthread> threads_;
};

}  // namespace berth::runtime
