#include "scheduler/runtime/inbox.h"

namespace berth::runtime {

void Inbox::Put(core::Event event) {
  {
    const std::lock_guard lock(mutex_);
    rest_.push_back(std::move(event));
  }
  filled_.notify_one();
}

void Inbox::PutWhenThereIsRoom(core::Event event) {
  {
    std::unique_lock lock(mutex_);
    emptied_.wait(lock, [this] { return closed_ || rest_.size() < room_for_watches_; });
    if (!closed_) rest_.push_back(std::move(event));
  }
  filled_.notify_one();
}

void Inbox::PutFirst(core::Event event) {
  {
    const std::lock_guard lock(mutex_);
    first_.push_back(std::move(event));
  }
  filled_.notify_one();
}

std::optional<core::Event> Inbox::Take(Duration patience) {
  std::unique_lock lock(mutex_);
  const auto has_some = [this] { return !first_.empty() || !rest_.empty(); };
  filled_.wait_for(lock, patience, [&] { return closed_ || has_some(); });
  if (closed_ || !has_some()) return std::nullopt;
  std::deque<core::Event>& queue = first_.empty() ? rest_ : first_;
  core::Event event = std::move(queue.front());
  queue.pop_front();
  // Waking the watches for each single place would cost more than the events do.
  if (rest_.size() <= room_for_watches_ / 2) emptied_.notify_all();
  return event;
}

void Inbox::Close() {
  {
    const std::lock_guard lock(mutex_);
    closed_ = true;
  }
  filled_.notify_all();
  emptied_.notify_all();
}

}  // namespace berth::runtime
