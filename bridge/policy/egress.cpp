#include "bridge/policy/egress.h"

#include <nlohmann/json.hpp>

namespace berth {

nlohmann::json EgressRules(const EgressMode& mode) {
  using nlohmann::json;
  if (mode.type == "all") return json::array({json::object()});
  if (mode.type == "none") return json::array();
  json peers = json::array();
  for (const std::string& cidr : mode.cidrs) peers.push_back({{"ipBlock", {{"cidr", cidr}}}});
  if (mode.type == "internet") {
    peers = json::parse(R"([
      {"ipBlock": {"cidr": "0.0.0.0/0", "except":
        ["10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "100.64.0.0/10", "169.254.0.0/16"]}},
      {"ipBlock": {"cidr": "::/0", "except": ["fc00::/7", "fe80::/10"]}}])");
  }
  json rules = json::parse(R"([{
    "to": [{"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": "kube-system"}}}],
    "ports": [{"protocol": "UDP", "port": 53}, {"protocol": "TCP", "port": 53}]}])");
  // A rule with no peers would allow every destination.
  if (!peers.empty()) rules.push_back({{"to", peers}});
  return rules;
}

}  // namespace berth
