#include "scheduler/placement/devices/node_offer.h"

#include <fmt/format.h>

#include <algorithm>

#include "bridge/protocol/mark.h"
#include "scheduler/placement/devices/slurm_order.h"
#include "scheduler/placement/matching.h"

namespace berth::placement {
namespace {

constexpr std::size_t kMostResults = 32;  // The API server's limit for one claim.

// The Nodes that reach all of these devices.
std::optional<NodeSelector> NodesReaching(const std::vector<const ResourceSlice*>& slices) {
  NodeSelectorTerm term;
  for (const ResourceSlice* slice : slices) {
    if (!slice->node.empty()) {
      return {{NodeSelectorTerm{.fields = {{.key = "metadata.name", .values = {slice->node}}}}}};
    }
    // A slice's selector has one term.
    for (const NodeSelectorTerm& own : slice->node_selector.value_or(NodeSelector())) {
      for (const auto list : {&NodeSelectorTerm::expressions, &NodeSelectorTerm::fields}) {
        std::ranges::copy_if(own.*list, std::back_inserter(term.*list), [&](const Requirement& it) {
          return std::ranges::count(term.*list, it) == 0;
        });
      }
    }
  }
  return term == NodeSelectorTerm() ? std::nullopt : std::optional(NodeSelector{term});
}

}  // namespace

bool IsServedByDra(const Cluster& cluster, const Host& host, std::string_view resource) {
  if (host.allocatable.Other(resource) > 0 || !cluster.catalog.ClassOfResource(resource))
    return false;
  return !IsGpu(resource) ||
         (cluster.config.gpus.UseDra() && cluster.catalog.InventoryOf(*host.node).HasGpus());
}

NodeOffer::NodeOffer(const Cluster& cluster, const Pod& pod, const Wants& wants, const Slot& slot)
    : cluster_(cluster),
      pod_(pod),
      wants_(wants),
      slot_(slot),
      inventory_(cluster.catalog.InventoryOf(*slot.host->node)) {
  for (const WantedClaim& wanted : wants.claims) {
    if (wanted.shared == nullptr) {
      Part part{wanted.claim};
      for (const WantedDevices& request : wanted.requests) part.requests.push_back(&request);
      Add(std::move(part));
    } else if (const auto& nodes = wanted.shared->node_selector;
               nodes && !Matches(*nodes, *slot.host->node)) {
      Object("could not reach the devices that a shared claim already has");
    }
  }
  Part extended;
  for (const WantedDevices& request : wants.extended) {
    if (!IsServedByDra(cluster, *slot.host, request.resource)) continue;
    extended.requests.push_back(&request);
    const Node& node = *slot.host->node;
    if (node.allocatable.contains(request.resource) && node.kubelet_version.starts_with("v1.34.")) {
      Object(
          fmt::format("still had {}: 0 in their status, for which a kubelet of 1.34 fails the pod; "
                      "remove it there",
                      request.resource));
    }
  }
  if (!extended.requests.empty()) {
    MakeExtendedClaim(extended);
    Add(std::move(extended));
  }
  for (const auto& [gres, count] : counted_) Object(Disagreement(slot, inventory_, gres));
}

void NodeOffer::Object(std::string why) {
  if (objection_.empty()) objection_ = std::move(why);
}

// The name is always the same, so that a write can be repeated, and a new leader finds the claim.
// It differs with the requests, which cannot be edited.
void NodeOffer::MakeExtendedClaim(Part& part) {
  std::string identity = pod_.uid.value;
  for (const WantedDevices* wanted : part.requests) {
    extended_claim_.requests.push_back(wanted->request);
    identity += fmt::format(" {} {}", wanted->request.name, wanted->request.device_class);
  }
  const std::string stem = pod_.name.substr(0, 200);
  extended_claim_.ns = pod_.ns;
  extended_claim_.name = fmt::format(
      "{}-devices-{}", stem.substr(0, stem.find_last_not_of(".-") + 1), Digest(identity, 8));
  extended_claim_.owner = pod_.uid;
  const ResourceClaim* made = cluster_.device_holders.Find(extended_claim_.FullName());
  part.claim = made ? made : &extended_claim_;
  if (made && (made->deleting || made->requests != extended_claim_.requests ||
               !made->config.empty() || made->IsReservedForOthersThan(pod_.uid))) {
    Object(fmt::format("needed ResourceClaim {:?}, which is being deleted or is not Berth's",
                       made->name));
  }
}

void NodeOffer::Add(Part part) {
  part.first = puzzle_.requests.size();
  std::size_t total = 0;
  for (const WantedDevices* wanted : part.requests) {
    total += puzzle_.requests.emplace_back(Match(*wanted)).count;
    if (!wanted->gres.empty()) counted_[wanted->gres] += puzzle_.requests.back().count;
  }
  if (total > kMostResults)
    Object(fmt::format("would give one claim more than {} devices", kMostResults));
  for (const auto& [names, attribute] : part.claim->constraints) {
    Puzzle::Constraint constraint{attribute};
    for (std::size_t i = 0; i < part.requests.size(); ++i) {
      if (names.empty() || std::ranges::count(names, part.requests[i]->request.name) > 0) {
        constraint.requests.push_back(part.first + i);
      }
    }
    if (!constraint.requests.empty()) puzzle_.constraints.push_back(std::move(constraint));
  }
  parts_.push_back(std::move(part));
}

Puzzle::Request NodeOffer::Match(const WantedDevices& wanted) {
  Puzzle::Request request;
  std::size_t passed_over = 0;
  for (std::size_t place = 0; place < inventory_.devices.size(); ++place) {
    const Published& device = inventory_.devices[place];
    Result<bool> matches = inventory_.IsInClass(place, *wanted.device_class);
    if (matches == true) matches = MatchesAll(wanted.selectors, device);
    if (!matches)
      Object(fmt::format("had a device on which a selector fails ({})", matches.error()));
    if (matches != true) continue;
    if (device.unusable.empty()) {
      request.candidates.push_back(place);
    } else {
      unusable_ = device.unusable;
      ++passed_over;
    }
  }
  if (!wanted.request.count && inventory_.is_changing) Object("had a pool that is being updated");
  const std::size_t all = std::max<std::size_t>(request.candidates.size() + passed_over, 1);
  request.count = wanted.request.count ? *wanted.request.count : all;
  return request;
}

bool NodeOffer::AreAlike(const std::vector<std::size_t>& places) const {
  const auto takes = [&](const Puzzle::Request& request) {
    return std::ranges::count_if(
        places, [&](std::size_t it) { return std::ranges::binary_search(request.candidates, it); });
  };
  for (const Puzzle::Constraint& constraint : puzzle_.constraints) {
    for (const std::size_t request : constraint.requests) {
      if (takes(puzzle_.requests[request]) > 0) return false;
    }
  }
  return std::ranges::all_of(puzzle_.requests, [&](const Puzzle::Request& request) {
    const auto taken = takes(request);
    return taken == 0 || taken == std::ssize(places);
  });
}

bool NodeOffer::Replaces(const ResourceClaim& claim) const {
  return std::ranges::count(parts_, &claim, &Part::claim) > 0;
}

std::optional<Choice> NodeOffer::Choose(const std::vector<bool>& usable) {
  return placement::Choose(puzzle_, inventory_, usable, effort_);
}

std::string NodeOffer::ExplainShortage() const {
  if (IsExhausted()) return "had too many ways to try for the claims' matchAttribute";
  if (!unusable_.empty())
    return fmt::format("had devices that Berth does not allocate (with {})", unusable_);
  return "had too few devices that match the pod's claims";
}

DeviceAllocation NodeOffer::AllocationOf(const Part& part, const Choice& choice) const {
  DeviceAllocation allocation;
  std::vector<const ResourceSlice*> slices;
  std::map<std::string_view, std::vector<std::string>> requests_by_class;
  for (std::size_t i = 0; i < part.requests.size(); ++i) {
    const DeviceRequest& request = part.requests[i]->request;
    requests_by_class[request.device_class].push_back(request.name);
    for (const std::size_t place : choice[part.first + i]) {
      allocation.devices.push_back({request.name, inventory_.devices[place].id});
      slices.push_back(inventory_.devices[place].slice);
    }
  }
  allocation.node_selector = NodesReaching(slices);
  // Drivers let later entries win, so the claim's own come last.
  for (const auto& [name, requests] : requests_by_class) {
    for (const DeviceConfig& config : cluster_.catalog.FindClass(name)->object.config) {
      allocation.config.push_back({true, requests, config.opaque});
    }
  }
  std::ranges::copy(part.claim->config, std::back_inserter(allocation.config));
  return allocation;
}

DevicePlan NodeOffer::PlanFor(const Choice& choice) const {
  DevicePlan plan;
  for (const WantedClaim& wanted : wants_.claims) {
    if (wanted.shared != nullptr) plan.claims.push_back({*wanted.claim, *wanted.shared});
  }
  for (const Part& part : parts_) plan.claims.push_back({*part.claim, AllocationOf(part, choice)});
  plan.extended.name = extended_claim_.name;
  for (const ExtendedClaim::Mapping& mapping : wants_.mappings) {
    if (std::ranges::count(extended_claim_.requests, mapping.request, &DeviceRequest::name) > 0) {
      plan.extended.mappings.push_back(mapping);
    }
    const Node& node = *slot_.host->node;
    if (mapping.resource.starts_with(kDeviceClassPrefix) &&
        node.kubelet_version.starts_with("v1.34.")) {
      plan.warning = fmt::format(
          "The pod's claim has its devices, but the kubelet of {} is {}, which puts none into a "
          "container that asks by {:?}. That needs 1.35: until then use the class's "
          "extendedResourceName, or a claim",
          node.name, node.kubelet_version, mapping.resource);
    }
  }
  return plan;
}

}  // namespace berth::placement
