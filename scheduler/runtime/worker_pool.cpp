#include "scheduler/runtime/worker_pool.h"

namespace berth::runtime {

WorkerPool::WorkerPool(int threads) {
  for (int i = 0; i < threads; ++i) threads_.emplace_back([this] { Work(); });
}

void WorkerPool::Post(std::function<void()> task) {
  {
    const std::lock_guard lock(mutex_);
    ++unfinished_;
    tasks_.push_back(std::move(task));
  }
  posted_.notify_one();
}

void WorkerPool::Stop() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  posted_.notify_all();
  threads_.clear();
}

void WorkerPool::Work() {
  while (true) {
    std::unique_lock lock(mutex_);
    posted_.wait(lock, [&] { return stopping_ || !tasks_.empty(); });
    if (stopping_) return;
    const std::function<void()> task = std::move(tasks_.front());
    tasks_.pop_front();
    lock.unlock();
    task();
    --unfinished_;
  }
}

}  // namespace berth::runtime
