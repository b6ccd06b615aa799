#pragma once

#include <map>
#include <optional>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "scheduler/placement/cluster.h"
#include "scheduler/placement/objection.h"

namespace berth::placement {

// The rules that relate one pod to others: required affinity, required anti-affinity in both
// directions, and DoNotSchedule spread. It is valid until the cluster changes.
class PodRules {
 public:
  PodRules(const Cluster& cluster, const Pod& pod);

  bool empty() const;
  std::optional<Objection> Judge(const Node& node) const;

 private:
  // Topology keys, each with a set of its values.
  class Domains {
   public:
    void Add(std::string_view key, const Node& node);
    bool Has(std::string_view key, const Node& node) const;
    bool HasAny(const Node& node) const;
    bool empty() const { return values_.empty(); }

   private:
    std::map<std::string_view, std::unordered_set<std::string_view>> values_;
  };

  struct Spread {
    const SpreadConstraint* constraint = nullptr;
    std::unordered_map<std::string_view, int> pods_by_domain;
    int most_allowed = 0;  // In a domain that is to take the pod.
  };

  Spread CountSpread(const Cluster& cluster, const SpreadConstraint& constraint) const;
  bool Attracted(const Node& node) const;

  const Pod& pod_;
  Domains attractive_;
  Domains avoided_;
  Domains forbidden_;  // By the rules of other pods.
  bool first_of_its_kind_ = false;
  std::vector<Spread> spreads_;
};

// Whether a rule of either pod may forbid the other its node.
bool KeepApart(const Cluster& cluster, const Pod& a, const Pod& b);

std::string RulesRepelling(const Cluster& cluster, const Pod& pod);

// Whether the place of some unsettled placeholder will decide where this pod may go.
bool DependsOnUnsettled(const Cluster& cluster, const Pod& pod);

}  // namespace berth::placement
