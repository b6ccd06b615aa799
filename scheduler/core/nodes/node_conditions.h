#pragma once

#include <map>
#include <string>
#include <vector>

#include "scheduler/core/nodes/maintenance.h"

namespace berth::core {

// Shows on each Node whether Slurm gives it jobs, if nodes.publishCondition says so.
class NodeConditions {
 public:
  NodeConditions(Context& context, const Maintenance& maintenance)
      : context_(context), maintenance_(maintenance) {}

  void Publish(const std::vector<SlurmNode>& slurm_nodes);

 private:
  struct Written {
    std::string text;
    Time at;
  };

  Context& context_;
  const Maintenance& maintenance_;
  std::map<std::string, Written> written_;
};

}  // namespace berth::core
