#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace berth {

// Runs tasks that may block, away from the server's thread.
class Workers {
 public:
  Workers(int threads, std::size_t longest_queue) : longest_queue_(longest_queue) {
    for (int i = 0; i < threads; ++i) threads_.emplace_back([this] { Work(); });
  }
  ~Workers() { Finish(); }

  // False when the queue is full or Finish has begun.
  [[nodiscard]] bool Submit(std::function<void()> task) {
    {
      const std::lock_guard lock(mutex_);
      if (finishing_ || queue_.size() >= longest_queue_) return false;
      queue_.push_back(std::move(task));
    }
    changed_.notify_one();
    return true;
  }

  // Returns once every accepted task has run.
  void Finish() {
    {
      const std::lock_guard lock(mutex_);
      finishing_ = true;
    }
    changed_.notify_all();
    threads_.clear();
  }

 private:
  void Work() {
    while (true) {
      std::unique_lock lock(mutex_);
      changed_.wait(lock, [this] { return finishing_ || !queue_.empty(); });
      if (queue_.empty()) return;
      const std::function<void()> task = std::move(queue_.front());
      queue_.pop_front();
      lock.unlock();
      task();
    }
  }

  const std::size_t longest_queue_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::function<void()>> queue_;
  bool finishing_ = false;
  std::vector<std::jthread> threads_;
};

}  // namespace berth
