#include "scheduler/placement/pod_rules.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "scheduler/placement/matching.h"

namespace berth::placement {
namespace {

bool InNamespaces(const Cluster& cluster, const Pod& owner, const PodAffinityTerm& term,
                  const std::string& ns) {
  if (term.namespaces.empty() && !term.namespace_selector) return ns == owner.ns;
  if (std::find(term.namespaces.begin(), term.namespaces.end(), ns) != term.namespaces.end()) {
    return true;
  }
  if (!term.namespace_selector) return false;
  const auto known = cluster.namespaces.find(ns);
  if (known != cluster.namespaces.end()) {
    return Matches(*term.namespace_selector, known->second.labels);
  }
  return Matches(*term.namespace_selector, {{"kubernetes.io/metadata.name", ns}});
}

bool Targets(const Cluster& cluster, const Pod& owner, const PodAffinityTerm& term,
             const Pod& target) {
  return term.selector && Matches(*term.selector, target.labels) &&
         InNamespaces(cluster, owner, term, target.ns);
}

bool Attracts(const Cluster& cluster, const Pod& owner, const Pod& target) {
  const auto& terms = owner.required_affinity;
  return !terms.empty() && std::all_of(terms.begin(), terms.end(), [&](const auto& term) {
    return Targets(cluster, owner, term, target);
  });
}

bool Repels(const Cluster& cluster, const Pod& owner, const Pod& target) {
  const auto& terms = owner.required_anti_affinity;
  return std::any_of(terms.begin(), terms.end(),
                     [&](const auto& term) { return Targets(cluster, owner, term, target); });
}

bool SpreadSelects(const Pod& owner, const SpreadConstraint& constraint, const Pod& target) {
  if (!constraint.selector || target.ns != owner.ns) return false;
  for (const std::string& key : constraint.match_label_keys) {
    const auto own = owner.labels.find(key);
    if (own == owner.labels.end()) continue;
    const auto theirs = target.labels.find(key);
    if (theirs == target.labels.end() || theirs->second != own->second) return false;
  }
  return Matches(*constraint.selector, target.labels);
}

// Null for the pod itself, and for one whose Node is unknown.
const Node* NodeOfOther(const Resident& resident, const Pod& pod) {
  if (!resident.host || !resident.host->node || resident.pod().uid == pod.uid) return nullptr;
  return &*resident.host->node;
}

}  // namespace

void PodRules::Domains::Add(std::string_view key, const Node& node) {
  const auto label = node.labels.find(key);
  if (label != node.labels.end()) values_[key].insert(label->second);
}

bool PodRules::Domains::Has(std::string_view key, const Node& node) const {
  const auto values = values_.find(key);
  const auto label = node.labels.find(key);
  return values != values_.end() && label != node.labels.end() &&
         values->second.contains(label->second);
}

bool PodRules::Domains::HasAny(const Node& node) const {
  return std::any_of(values_.begin(), values_.end(),
                     [&](const auto& entry) { return Has(entry.first, node); });
}

PodRules::PodRules(const Cluster& cluster, const Pod& pod) : pod_(pod) {
  for (const Resident* repeller : cluster.repellers) {
    const Node* node = NodeOfOther(*repeller, pod);
    if (!node) continue;
    for (const PodAffinityTerm& term : repeller->pod().required_anti_affinity) {
      if (Targets(cluster, repeller->pod(), term, pod)) forbidden_.Add(term.topology_key, *node);
    }
  }
  for (const SpreadConstraint& constraint : pod.spread) {
    spreads_.push_back(CountSpread(cluster, constraint));
  }
  if (pod.required_affinity.empty() && pod.required_anti_affinity.empty()) return;

  for (const auto& [uid, resident] : cluster.residents) {
    const Node* node = NodeOfOther(resident, pod);
    if (!node) continue;
    if (Attracts(cluster, pod, resident.pod())) {
      for (const auto& term : pod.required_affinity) attractive_.Add(term.topology_key, *node);
    }
    for (const PodAffinityTerm& term : pod.required_anti_affinity) {
      if (Targets(cluster, pod, term, resident.pod())) avoided_.Add(term.topology_key, *node);
    }
  }
  // Pods that must be near each other could otherwise never start.
  first_of_its_kind_ = attractive_.empty() && Attracts(cluster, pod, pod);
}

PodRules::Spread PodRules::CountSpread(const Cluster& cluster,
                                       const SpreadConstraint& constraint) const {
  Spread spread{.constraint = &constraint};
  std::unordered_map<const Node*, int*> counter_of;
  for (const auto& [name, host] : cluster.hosts) {
    if (!host.node) continue;
    const Node& node = *host.node;
    const auto labelled = [&](const auto& any) { return node.labels.contains(any.topology_key); };
    if (!std::all_of(pod_.spread.begin(), pod_.spread.end(), labelled)) continue;
    if (constraint.honours_node_affinity && !Selects(pod_, node)) continue;
    if (constraint.honours_taints && UntoleratedTaint(pod_, node)) continue;
    counter_of[&node] = &spread.pods_by_domain[ValueOf(node.labels, constraint.topology_key)];
  }

  // kube-scheduler counts no pod for an empty selector.
  const auto own = [&](const std::string& key) { return pod_.labels.contains(key); };
  const auto& keys = constraint.match_label_keys;
  if (constraint.selector &&
      (!constraint.selector->empty() || std::any_of(keys.begin(), keys.end(), own))) {
    for (const auto& [uid, resident] : cluster.residents) {
      const Pod& other = resident.pod();
      if (other.deletion_deadline || !SpreadSelects(pod_, constraint, other)) continue;
      const auto counter = counter_of.find(NodeOfOther(resident, pod_));
      if (counter != counter_of.end()) ++*counter->second;
    }
  }

  const auto& counts = spread.pods_by_domain;
  int fewest = 0;
  if (!counts.empty() && std::ssize(counts) >= constraint.min_domains) {
    const auto fewer = [](const auto& a, const auto& b) { return a.second < b.second; };
    fewest = std::min_element(counts.begin(), counts.end(), fewer)->second;
  }
  const int skew = std::min(constraint.max_skew, static_cast<int>(cluster.residents.size()) + 1);
  spread.most_allowed = fewest + skew - (SpreadSelects(pod_, constraint, pod_) ? 1 : 0);
  return spread;
}

bool PodRules::empty() const {
  return spreads_.empty() && pod_.required_affinity.empty() && avoided_.empty() &&
         forbidden_.empty();
}

bool PodRules::Attracted(const Node& node) const {
  const auto& terms = pod_.required_affinity;
  return std::all_of(terms.begin(), terms.end(), [&](const PodAffinityTerm& term) {
    return first_of_its_kind_ ? node.labels.contains(term.topology_key)
                              : attractive_.Has(term.topology_key, node);
  });
}

std::optional<Objection> PodRules::Judge(const Node& node) const {
  for (const Spread& spread : spreads_) {
    const auto label = node.labels.find(spread.constraint->topology_key);
    if (label == node.labels.end()) {
      return {{"node(s) didn't match pod topology spread constraints (missing required label)"}};
    }
    const auto count = spread.pods_by_domain.find(label->second);
    if (count != spread.pods_by_domain.end() && count->second > spread.most_allowed) {
      return {{"node(s) didn't match pod topology spread constraints"}};
    }
  }
  if (!Attracted(node)) return {{"node(s) didn't match pod affinity rules"}};
  if (avoided_.HasAny(node)) return {{"node(s) didn't match pod anti-affinity rules"}};
  if (forbidden_.HasAny(node)) {
    return {{"node(s) didn't satisfy existing pods anti-affinity rules"}};
  }
  return std::nullopt;
}

bool KeepApart(const Cluster& cluster, const Pod& a, const Pod& b) {
  const auto avoids = [&](const Pod& owner, const Pod& other) {
    const auto spreads = [&](const auto& rule) { return SpreadSelects(owner, rule, other); };
    return Repels(cluster, owner, other) || std::ranges::any_of(owner.spread, spreads);
  };
  return PortsClash(a.host_ports, b.host_ports) || avoids(a, b) || avoids(b, a);
}

std::string RulesRepelling(const Cluster& cluster, const Pod& pod) {
  std::set<std::string> rules;
  for (const Resident* repeller : cluster.repellers) {
    if (repeller->pod().uid == pod.uid) continue;
    for (const PodAffinityTerm& term : repeller->pod().required_anti_affinity) {
      if (!Targets(cluster, repeller->pod(), term, pod)) continue;
      std::string rule = "matches";
      for (const Requirement& it : *term.selector) {
        rule +=
            fmt::format(" {} {} {}", it.key, static_cast<int>(it.op), fmt::join(it.values, ","));
      }
      rules.insert(std::move(rule));
    }
  }
  return fmt::format("{}", fmt::join(rules, ";"));
}

bool DependsOnUnsettled(const Cluster& cluster, const Pod& pod) {
  for (const Pod* other : cluster.unsettled_repellers) {
    if (other->uid != pod.uid && Repels(cluster, *other, pod)) return true;
  }
  if (pod.host_ports.empty() && pod.spread.empty() && pod.required_affinity.empty() &&
      pod.required_anti_affinity.empty()) {
    return false;
  }
  return std::any_of(cluster.unsettled.begin(), cluster.unsettled.end(), [&](const auto& entry) {
    const Pod& other = *entry.second.pod;
    const auto spreads = [&](const auto& rule) { return SpreadSelects(pod, rule, other); };
    return other.uid != pod.uid &&
           (PortsClash(pod.host_ports, other.host_ports) || Repels(cluster, pod, other) ||
            (Attracts(cluster, pod, other) && Attracts(cluster, pod, pod)) ||
            std::any_of(pod.spread.begin(), pod.spread.end(), spreads));
  });
}

}  // namespace berth::placement
