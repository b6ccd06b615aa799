#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <optional>

#include "scheduler/core/base/events.h"

namespace berth::runtime {

// Carries events from other threads to the core's.
class Inbox {
 public:
  explicit Inbox(std::size_t room_for_watches) : room_for_watches_(room_for_watches) {}

  // For answers, of which there are no more than calls.
  void Put(core::Event event);
  // For watches. It waits for room, so that a long list is read no faster than it is used.
  void PutWhenThereIsRoom(core::Event event);
  // For hold requests. A node waits for each, so they go before all else.
  void PutFirst(core::Event event);

  // Empty if nothing has come in that time, or the inbox is closed.
  std::optional<core::Event> Take(Duration patience);
  // Nobody waits from now on.
  void Close();

 private:
  const std::size_t room_for_watches_;
  std::mutex mutex_;
  std::condition_variable filled_;
  std::condition_variable emptied_;
  std::deque<core::Event> first_;
  std::deque<core::Event> rest_;
  bool closed_ = false;
};

}  // namespace berth::runtime
