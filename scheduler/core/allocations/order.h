#pragma once

#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "bridge/policy/plan.h"
#include "bridge/protocol/mark.h"
#include "scheduler/core/base/actions.h"

namespace berth::core {

// What a member has of its gang's job, where members may share a node.
struct Part {
  Portion portion;
  std::uint32_t gpus = 0;
  std::size_t place = 0;  // Of its node, among the job's.
};

// What a workload asks of Slurm. It is a wish: pods are judged by the grant.
struct Order {
  std::vector<PodPtr> pods;
  std::set<PodUid> uids;  // Of those pods.
  JobRequest request;
  // What the pods' own settings came to, and when. Berth then adds a layout, and drops or cuts what
  // Slurm would not take.
  JobRequest planned;
  Ticket planned_at = 0;
  NodeGrant least;  // What a job that is adopted for it must have on each node.
  JobMark mark;
  std::vector<std::string> within;  // Its parent's nodes, if it has one.
  std::optional<Time> parent_end;
  std::optional<Time> cutoff;  // The start of the reservation for which its time limit is cut.
  std::optional<Pooling> pooling;
  Inside inside = Inside::kNever;
  Portion portion;          // What its one pod would have there.
  std::vector<Part> parts;  // For each of `pods`, if the mark has `members`.
  PodPtr crowd;             // Stands for the members that share the fullest node, if any do.
  // For a heterogeneous job: an order for each shape of member, with its pods, requests and layout.
  // This one's requests are then those of the first, and its `parts` are empty.
  std::vector<Order> components;

  // An order for an ordinary job is its own only component.
  std::span<const Order> Components() const {
    return components.empty() ? std::span(this, 1) : std::span(components);
  }
  std::span<Order> Components() {
    return components.empty() ? std::span(this, 1) : std::span(components);
  }
  std::vector<JobRequest> Requests() const {
    std::vector<JobRequest> requests;
    for (const Order& component : Components()) requests.push_back(component.request);
    return requests;
  }
  template <typename Edit>
  void EditRequests(Edit edit) {
    edit(request);
    for (Order& component : components) edit(component.request);
  }

  std::vector<std::size_t> Places() const {
    std::vector<std::size_t> places;
    places.reserve(parts.size());
    for (const Part& part : parts) places.push_back(part.place);
    return places;
  }
};

}  // namespace berth::core
