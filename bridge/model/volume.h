#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "bridge/model/quantity.h"
#include "bridge/model/selector.h"

namespace berth {

// A PersistentVolumeClaim.
struct Claim {
  std::string ns;
  std::string name;
  std::string uid;
  std::uint64_t resource_version = 0;
  std::string storage_class;
  std::string volume;         // spec.volumeName
  std::string selected_node;  // The volume.kubernetes.io/selected-node annotation.
  std::string selected_for;   // See names::kSelectedFor.
  std::string volume_mode;
  std::vector<std::string> access_modes;
  std::optional<LabelSelector> selector;
  Quantity size;
  bool bound = false;
  bool deleting = false;
  std::set<std::string> refused_nodes;  // By its provisioner. Only Placement knows these.
};

// A PersistentVolume.
struct Volume {
  std::string name;
  std::uint64_t resource_version = 0;
  StringMap labels;
  std::string storage_class;
  std::string volume_mode;
  std::vector<std::string> access_modes;
  Quantity size;
  std::optional<NodeSelector> node_affinity;
  std::string claim;      // namespace/name from spec.claimRef, or empty.
  std::string claim_uid;  // Empty when an administrator has reserved it by name.
  bool available = false;
};

struct StorageClass {
  std::string name;
  std::string provisioner;
  bool waits_for_first_consumer = false;
  std::optional<NodeSelector> allowed_topologies;
};

}  // namespace berth
