#pragma once

#include <string>
#include <vector>

#include "bridge/model/quantity.h"
#include "bridge/model/selector.h"
#include "bridge/model/time.h"

namespace berth {

struct Taint {
  std::string key;
  std::string value;
  std::string effect;
  bool operator==(const Taint&) const = default;
};

// A Kubernetes Node.
struct Node {
  std::string name;
  StringMap labels;
  std::vector<Taint> taints;
  Resources allocatable;
  std::vector<std::string> addresses;  // Of every type, host names too.
  std::string provider_id;
  std::string kubelet_version;
  std::vector<std::string> declared_features;
  std::string gpu_order;  // See names::kGpuOrder.
  std::string internal_ip;
  std::string external_partitions;  // See names::kExternalPartitions.
  std::string topology;             // See names::kTopologySpec.
  bool cordoned = false;
  bool ready = false;
  Time ready_since;  // By the clock of whoever last changed `ready`.
  bool operator==(const Node&) const = default;
};

struct Namespace {
  std::string name;
  StringMap labels;
  StringMap annotations;  // Only those under Berth's prefix.
  bool operator==(const Namespace&) const = default;
};

}  // namespace berth
