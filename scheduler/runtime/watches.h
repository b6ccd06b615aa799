#pragma once

#include <atomic>
#include <functional>
#include <thread>
#include <vector>

#include "scheduler/core/base/events.h"
#include "scheduler/runtime/term_resources.h"

namespace berth::runtime {

// Turns what happens in Kubernetes into the core's events, until it is destroyed.
class Watches {
 public:
  using Deliver = std::function<void(core::Event)>;

  Watches(const TermResources& resources, Deliver deliver);
  ~Watches();

 private:
  struct Collection;
  void Follow(Collection collection);

  const TermResources& resources_;
  const Deliver deliver_;
  std::atomic<std::size_t> unlisted_;
  std::vector<std::jthread> threads_;
};

}  // namespace berth::runtime
