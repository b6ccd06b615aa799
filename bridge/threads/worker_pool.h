#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace berth {

// Threads that take tasks in order, each started when it is first needed. Destroying it drops the
// tasks that have not begun.
class WorkerPool {
 public:
  explicit WorkerPool(std::size_t most_threads, std::size_t longest_queue = SIZE_MAX);
  ~WorkerPool() { Stop(); }

  // False when the queue is full, or the pool is closed.
  bool Post(std::function<void()> task);
  // The tasks that wait or run.
  std::size_t Unfinished() const { return unfinished_; }
  // Closes the pool, and returns once every task that it accepted has run.
  void Finish();
  // The same, but only for the tasks that have begun.
  void Stop();

 private:
  void Work();

  const std::size_t most_threads_;
  const std::size_t longest_queue_;
  std::mutex mutex_;
  std::condition_variable posted_;
  std::deque<std::function<void()>> tasks_;
  std::atomic<std::size_t> unfinished_ = 0;
  bool closed_ = false;
  std::vector<std::jthread> threads_;
};

}  // namespace berth
