#pragma once

#include "scheduler/placement/cluster.h"

namespace berth {

// What Placement keeps out of its header.
struct Placement::World : placement::Cluster {
  using Cluster::Cluster;

  template <typename Map, typename Value>
  void Put(Map& map, const std::string& key, Value&& value) {
    map.insert_or_assign(key, std::forward<Value>(value));
    ++generation;
  }
};

}  // namespace berth
