#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <mutex>

#include "bridge/threads/worker_pool.h"

namespace berth {

// Runs the tasks of each lane one at a time, so that a slow lane takes only one of the threads.
class Lanes {
 public:
  explicit Lanes(std::size_t most_threads) : pool_(most_threads) {}

  void Post(std::uint32_t lane, std::function<void()> task);
  // Returns once the tasks that have begun have run.
  void Stop() { pool_.Stop(); }

 private:
  void RunFirst(std::uint32_t lane);

  std::mutex mutex_;
  std::map<std::uint32_t, std::deque<std::function<void()>>> unfinished_;
  WorkerPool pool_;  // Last, so that it stops first.
};

}  // namespace berth
