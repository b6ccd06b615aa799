#include "scheduler/placement/node_map.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "bridge/model/annotations.h"

namespace berth::placement {
namespace {

constexpr std::string_view kSunkPod = "sunk.coreweave.com/pod";
// Far more than three names need, and too short to nest deeply.
constexpr std::size_t kLongestComment = 2048;
constexpr std::size_t kMostNodesNamed = 4;

// An IPv4 address has no short form.
std::string_view ShortName(std::string_view name) {
  if (name.find_first_not_of("0123456789.") == std::string_view::npos) return name;
  return name.substr(0, name.find('.'));
}

template <typename Index>
typename Index::mapped_type Lookup(const Index& index, std::string_view key) {
  const auto found = key.empty() ? index.end() : index.find(key);
  return found == index.end() ? typename Index::mapped_type() : found->second;
}

void AddOnce(std::vector<const Node*>& nodes, const Node* node) {
  if (std::find(nodes.begin(), nodes.end(), node) == nodes.end()) nodes.push_back(node);
}

Mapping Ambiguous(const SlurmNode& node, std::string_view evidence,
                  const std::vector<const Node*>& nodes) {
  std::vector<std::string_view> names;
  for (const Node* candidate : nodes) names.push_back(candidate->name);
  std::sort(names.begin(), names.end());
  if (names.size() > kMostNodesNamed) {
    names.resize(kMostNodesNamed);
    names.emplace_back("...");
  }
  return {.ambiguous = true,
          .why = fmt::format("Slurm node {} matches Nodes {} by {}; set nodes.mapping to choose",
                             node.name, fmt::join(names, " and "), evidence)};
}

}  // namespace

void NodeMap::AddSlurmNode(const SlurmNode& node) {
  pod_names_.insert(node.name);
  if (!node.comment.starts_with('{') || node.comment.size() > kLongestComment) return;
  const auto json = nlohmann::json::parse(node.comment, nullptr, /*allow_exceptions=*/false);
  const auto text = [&](const char* key) {
    const auto field = json.find(key);
    return field != json.end() && field->is_string() ? field->get<std::string>() : std::string();
  };
  const Comment& comment =
      comments_[node.name] = {text("namespace"), text("podName"), text("node")};
  if (!comment.pod.empty()) pod_names_.insert(comment.pod);
}

void NodeMap::AddNode(const Node& node) {
  const auto add = [&](Index& index, std::string_view key) {
    if (!key.empty()) AddOnce(index[key], &node);
  };
  add(by_name_, node.name);
  add(by_short_name_, ShortName(node.name));
  for (const std::string& address : node.addresses) add(by_address_, address);
  add(by_instance_, std::string_view(node.provider_id).substr(node.provider_id.rfind('/') + 1));
  add(by_slinky_label_, ValueOf(node.labels, names::kSlurmNodeName));
  add(by_sunk_label_, ValueOf(node.labels, kSunkPod));
}

void NodeMap::AddPod(const Pod& pod) {
  // A pod that runs in a placeholder is a user's, whatever it is called.
  if (pod.deletion_deadline || pod.annotations.contains(names::kJobId)) return;
  if (pod_names_.contains(pod.name)) pods_[pod.name].push_back(&pod);
  if (pod.hostname != pod.name && pod_names_.contains(pod.hostname)) {
    pods_[pod.hostname].push_back(&pod);
  }
}

NodeMap::Nodes NodeMap::ByComment(const SlurmNode& node) const {
  const Comment comment = Lookup(comments_, node.name);
  // The pod comes first: after it has moved, the comment names its old Node for a while.
  for (const Pod* pod : Lookup(pods_, comment.pod)) {
    if (pod->ns == comment.ns && pod->name == comment.pod) return Lookup(by_name_, pod->node_name);
  }
  return Lookup(by_name_, comment.node);
}

NodeMap::Nodes NodeMap::ByInstanceId(const SlurmNode& node) const {
  const Nodes named = Lookup(by_name_, node.instance_id);
  return named.empty() ? Lookup(by_instance_, node.instance_id) : named;
}

NodeMap::Nodes NodeMap::ByHostName(std::string name) const {
  // The kubelet lowers the case of a host name.
  for (char& letter : name) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  Nodes nodes = Lookup(by_name_, name);
  if (nodes.empty()) nodes = Lookup(by_short_name_, name);
  if (nodes.empty()) nodes = Lookup(by_name_, ShortName(name));
  return nodes;
}

NodeMap::Nodes NodeMap::BySlurmdPod(const SlurmNode& node) const {
  std::vector<const Pod*> pods = Lookup(pods_, node.name);
  // Two Slurm clusters may use the same pod names, but not the same addresses.
  const auto elsewhere = [&](const Pod* pod) { return pod->ip.empty() || pod->ip != node.address; };
  if (!std::all_of(pods.begin(), pods.end(), elsewhere)) std::erase_if(pods, elsewhere);
  Nodes nodes;
  for (const Pod* pod : pods) {
    for (const Node* host : Lookup(by_name_, pod->node_name)) AddOnce(nodes, host);
  }
  return nodes;
}

Mapping NodeMap::Find(const SlurmNode& node) const {
  // Its host name and address are those of a machine that is gone, or that is now another node.
  if (node.cloud && node.asleep) {
    return {.why = fmt::format("cloud node {} has not booted yet", node.name)};
  }
  if (const std::string_view name = ValueOf(config_.nodes.mapping, node.name); !name.empty()) {
    if (const Nodes named = Lookup(by_name_, name); !named.empty()) return {.node = named.front()};
    return {.why = fmt::format("nodes.mapping maps Slurm node {} to Node {}, which does not exist",
                               node.name, name)};
  }

  // Its address, or the start of its name, may by now be another Node's.
  if (node.external) {
    Nodes named = Lookup(by_slinky_label_, node.name);
    if (named.empty()) named = Lookup(by_name_, node.name);
    if (named.size() > 1)
      return Ambiguous(node, "the label slinky.slurm.net/slurm-nodename", named);
    if (named.empty()) return {.why = fmt::format("no Node is named {}", node.name)};
    return {.node = named.front()};
  }

  // A cloud node's name says nothing of the machine that it has this time.
  const bool renamed = node.cloud && !node.hostname.empty() && node.hostname != node.name;
  // Anyone can choose the name of a pod, so that comes after what only administrators can set.
  const std::pair<std::string_view, Nodes> evidence[] = {
      {"the label slinky.slurm.net/slurm-nodename", Lookup(by_slinky_label_, node.name)},
      {"its Comment", ByComment(node)},
      {"its InstanceId", ByInstanceId(node)},
      {"the label sunk.coreweave.com/pod", Lookup(by_sunk_label_, node.name)},
      {"its name", renamed ? Nodes() : ByHostName(node.name)},
      {"its NodeHostName", ByHostName(node.hostname)},
      {"the pods that have its name", node.cloud ? Nodes() : BySlurmdPod(node)},
      {"its NodeHostName", Lookup(by_address_, node.hostname)},
      {"its NodeAddr", Lookup(by_address_, node.address)},
      {"its NodeAddr", node.address == node.name ? Nodes() : ByHostName(node.address)},
  };
  for (const auto& [source, nodes] : evidence) {
    if (nodes.size() == 1) return {.node = nodes.front()};
    if (nodes.size() > 1) return Ambiguous(node, source, nodes);
  }
  return {.why = fmt::format("no Node matches Slurm node {} (NodeHostName {}, NodeAddr {}); if it "
                             "has one, set nodes.mapping",
                             node.name, node.hostname, node.address)};
}

}  // namespace berth::placement
