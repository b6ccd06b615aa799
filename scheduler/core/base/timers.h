#pragma once

#include <map>
#include <optional>
#include <set>
#include <utility>

#include "bridge/model/time.h"

namespace berth::core {

// At most one time for each key: the earliest that was asked for.
template <typename Key>
class Timers {
 public:
  void Set(const Key& key, Time time) {
    const auto earlier = time_of_.find(key);
    if (earlier != time_of_.end() && earlier->second <= time) return;
    Cancel(key);
    time_of_[key] = time;
    by_time_.emplace(time, key);
  }

  void Cancel(const Key& key) {
    if (const auto timer = time_of_.extract(key)) by_time_.erase({timer.mapped(), key});
  }

  std::optional<Key> TakeDue(Time now) {
    if (by_time_.empty() || by_time_.begin()->first > now) return std::nullopt;
    Key key = by_time_.begin()->second;
    Cancel(key);
    return key;
  }

  std::optional<Time> Next() const {
    return by_time_.empty() ? std::nullopt : std::optional(by_time_.begin()->first);
  }

 private:
  std::set<std::pair<Time, Key>> by_time_;
  std::map<Key, Time> time_of_;
};

}  // namespace berth::core
