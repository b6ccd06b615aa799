#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace berth::runtime {

// Threads that take tasks in order. Destroying it drops the tasks that have not begun.
class WorkerPool {
 public:
  explicit WorkerPool(int threads);
  ~WorkerPool() { Stop(); }

  void Post(std::function<void()> task);
  // The tasks that wait or run.
  std::size_t Unfinished() const { return unfinished_; }
  // Waits for the tasks that are running.
  void Stop();

 private:
  void Work();

  std::mutex mutex_;
  std::condition_variable posted_;
  std::deque<std::function<void()>> tasks_;
  std::atomic<std::size_t> unfinished_ = 0;
  bool stopping_ = false;
  std::vector<std::jthread> threads_;
};

}  // namespace berth::runtime
