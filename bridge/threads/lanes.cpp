#include "bridge/threads/lanes.h"

namespace berth {

void Lanes::Post(std::uint32_t lane, std::function<void()> task) {
  const std::lock_guard lock(mutex_);
  auto& tasks = unfinished_[lane];
  tasks.push_back(std::move(task));
  if (tasks.size() == 1) pool_.Post([this, lane] { RunFirst(lane); });
}

void Lanes::RunFirst(std::uint32_t lane) {
  std::unique_lock lock(mutex_);
  auto& tasks = unfinished_.at(lane);
  const std::function<void()> task = std::move(tasks.front());
  lock.unlock();
  task();
  lock.lock();
  tasks.pop_front();
  if (tasks.empty()) {
    unfinished_.erase(lane);
  } else {
    pool_.Post([this, lane] { RunFirst(lane); });
  }
}

}  // namespace berth
