#include "bridge/threads/worker_pool.h"

namespace berth {

WorkerPool::WorkerPool(std::size_t most_threads, std::size_t longest_queue)
    : most_threads_(most_threads), longest_queue_(longest_queue) {}

bool WorkerPool::Post(std::function<void()> task) {
  {
    const std::lock_guard lock(mutex_);
    if (closed_ || tasks_.size() >= longest_queue_) return false;
    ++unfinished_;
    tasks_.push_back(std::move(task));
    if (threads_.size() < std::min<std::size_t>(unfinished_, most_threads_)) {
      threads_.emplace_back([this] { Work(); });
    }
  }
  posted_.notify_one();
  return true;
}

void WorkerPool::Finish() {
  {
    const std::lock_guard lock(mutex_);
    closed_ = true;
  }
  posted_.notify_all();
  threads_.clear();
}

void WorkerPool::Stop() {
  {
    const std::lock_guard lock(mutex_);
    closed_ = true;
    unfinished_ -= tasks_.size();
    tasks_.clear();
  }
  Finish();
}

void WorkerPool::Work() {
  while (true) {
    std::unique_lock lock(mutex_);
    posted_.wait(lock, [&] { return closed_ || !tasks_.empty(); });
    if (tasks_.empty()) return;
    const std::function<void()> task = std::move(tasks_.front());
    tasks_.pop_front();
    lock.unlock();
    task();
    --unfinished_;
  }
}

}  // namespace berth
