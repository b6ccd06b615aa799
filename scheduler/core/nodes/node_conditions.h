#pragma once

#include <map>
#include <string>
#include <vector>

#include "scheduler/core/base/context.h"

namespace berth::core {

// Shows on each Node whether Slurm gives it jobs, if nodes.publishCondition says so.
class NodeConditions {
 public:
  explicit NodeConditions(Context& context) : context_(context) {}

  void Publish(const std::vector<SlurmNode>& slurm_nodes);

 private:
  struct Written {
    std::string text;
    Time at;
  };

  Context& context_;
  std::map<std::string, Written> written_;
};

}  // namespace berth::core
