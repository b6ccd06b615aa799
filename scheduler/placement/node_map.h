#pragma once

#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "bridge/model/node.h"
#include "bridge/model/pod.h"
#include "bridge/model/slurm_cluster.h"
#include "bridge/policy/config.h"

namespace berth::placement {

struct Mapping {
  const Node* node = nullptr;
  bool ambiguous = false;
  std::string why;  // There is no node.
};

// Finds the Node on which a Slurm node runs; docs/reference/placement.md gives the order. Add the
// Slurm nodes first. Whatever is added must outlive the map.
class NodeMap {
 public:
  explicit NodeMap(const Config& config) : config_(config) {}

  void AddSlurmNode(const SlurmNode& node);
  void AddNode(const Node& node);
  void AddPod(const Pod& pod);

  Mapping Find(const SlurmNode& node) const;

  // Pods with other names and host names cannot change an answer.
  const std::unordered_set<std::string>& pod_names() const { return pod_names_; }

 private:
  using Nodes = std::vector<const Node*>;
  using Index = std::unordered_map<std::string_view, Nodes>;

  // What the Slinky operator writes in a Slurm node's Comment.
  struct Comment {
    std::string ns;
    std::string pod;
    std::string node;
  };

  Nodes ByComment(const SlurmNode& node) const;
  Nodes ByInstanceId(const SlurmNode& node) const;
  Nodes ByHostName(std::string name) const;
  Nodes BySlurmdPod(const SlurmNode& node) const;

  const Config& config_;
  Index by_name_;
  Index by_short_name_;
  Index by_address_;
  Index by_instance_;
  Index by_slinky_label_;
  Index by_sunk_label_;
  std::unordered_map<std::string_view, Comment> comments_;
  std::unordered_map<std::string_view, std::vector<const Pod*>> pods_;
  std::unordered_set<std::string> pod_names_;
};

}  // namespace berth::placement
