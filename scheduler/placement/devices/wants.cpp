#include "scheduler/placement/devices/wants.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "scheduler/placement/devices/slurm_order.h"

namespace berth::placement {
namespace {

// Selectors are evaluated for every device of every Node, on the thread that serves all pods.
constexpr std::size_t kMostSelectorsOfAPod = 32;
constexpr std::size_t kMostRequestsOfAPod = 32;
// The API server's limits.
constexpr std::int64_t kMostDevicesOfAClaim = 32;
constexpr std::size_t kMostConsumers = 256;

constexpr std::string_view kWhatBerthNeeds =
    "Berth needs Kubernetes 1.34 or later, and the chart's rights on resource.k8s.io";

// Slurm's name for a MIG profile, or empty if it has none.
std::string TypeOfProfile(const Cluster& cluster, std::string_view profile) {
  if (profile.empty()) return "";
  for (const Slot* slot : cluster.slots) {
    for (const Gres& gres : slot->node.gres) {
      if (gres.name == kGpuGres && NamesProfile(cluster.config, gres.type, profile))
        return gres.type;
    }
  }
  return "";
}

std::int64_t CountOf(const std::vector<WantedDevices>& requests) {
  std::int64_t total = 0;
  for (const WantedDevices& it : requests) {
    total += std::min(it.request.count.value_or(1), kMostDevicesOfAClaim + 1);
  }
  return total;
}

}  // namespace

Wants::Wants(const Cluster& cluster, const Pod& pod) : cluster_(cluster), pod_(pod) {
  if (pod.resource_claims.empty() && pod.extended_requests.empty()) return;
  for (const PodClaim& entry : pod.resource_claims) {
    if (!problem) AddClaim(entry);
  }
  for (const ExtendedRequest& asked : pod.extended_requests) {
    if (!problem) AddExtended(asked);
  }
  CheckWhole();
}

void Wants::Refuse(std::string message, bool may_pass) {
  if (!problem) problem = {std::move(message), may_pass};
}

void Wants::AddClaim(const PodClaim& entry) {
  if (entry.claim.empty()) {
    return Refuse(fmt::format("Kubernetes has yet to make a claim from ResourceClaimTemplate {:?}. "
                              "Check that the template exists",
                              entry.claim_template),
                  /*may_pass=*/true);
  }
  const std::string name = fmt::format("ResourceClaim {:?}", entry.claim);
  const ResourceClaim* claim = cluster_.device_holders.Find(pod_.ns + "/" + entry.claim);
  if (claim == nullptr) {
    return Refuse(fmt::format("{} not found. If it exists: {}", name, kWhatBerthNeeds), true);
  }
  if (claim->deleting) return Refuse(name + " is being deleted", true);
  // The pods of a PodGroup share the claim that was made for it.
  const bool is_its_groups = !claim->pod_group.empty() && pod_.scheduling_group &&
                             pod_.scheduling_group->name == claim->pod_group;
  if (!entry.claim_template.empty() && claim->owner != pod_.uid && !is_its_groups) {
    return Refuse(name + " was not made for this pod");
  }
  if (!claim->unsupported.empty()) {
    return Refuse(fmt::format("{} has {:?}, which Berth does not support: remove it", name,
                              claim->unsupported));
  }
  if (std::ranges::count(claims, claim, &WantedClaim::claim) > 0) return;
  WantedClaim& wanted = claims.emplace_back(WantedClaim{claim});
  for (const DeviceRequest& request : claim->requests) {
    if (!problem) wanted.requests.push_back(Prepare(request, name));
  }
  if (CountOf(wanted.requests) > kMostDevicesOfAClaim) {
    Refuse(fmt::format("{} asks for more than {} devices", name, kMostDevicesOfAClaim));
  }
  FindSharers(wanted);
}

void Wants::FindSharers(WantedClaim& wanted) {
  const ResourceClaim& claim = *wanted.claim;
  for (const auto& [pod, promised] : cluster_.device_holders.SeatsOn(claim.FullName())) {
    if (pod != pod_.uid) wanted.shared = &promised;
  }
  if (claim.allocation && claim.IsReservedForOthersThan(pod_.uid))
    wanted.shared = &*claim.allocation;
  const auto is_counted = [](const WantedDevices& it) { return !it.gres.empty(); };
  if (wanted.shared && std::ranges::any_of(wanted.requests, is_counted)) {
    Refuse(
        fmt::format("ResourceClaim {:?} is in use by another pod, and Slurm grants its devices to "
                    "one job at a time. Use a ResourceClaimTemplate, so that each pod has its own",
                    claim.name),
        /*may_pass=*/true);
  }
  if (claim.reserved_for.size() >= kMostConsumers && !claim.IsReservedFor(pod_.uid)) {
    Refuse(fmt::format("ResourceClaim {:?} has {} pods already", claim.name, kMostConsumers), true);
  }
}

void Wants::AddExtended(const ExtendedRequest& asked) {
  const auto& gpus = cluster_.config.gpus;
  const KnownClass* device_class = cluster_.catalog.ClassOfResource(asked.resource);
  if (IsGpu(asked.resource) && !gpus.UseDra()) return;
  if (device_class == nullptr) {
    const bool only_dra = asked.resource.starts_with(kDeviceClassPrefix) ||
                          (IsGpu(asked.resource) && gpus.assignment == GpuAssignment::kDra);
    if (!only_dra) return;
    return Refuse(fmt::format("no DeviceClass stands for {:?}. If one should: {}, and the feature "
                              "gate DRAExtendedResource",
                              asked.resource, kWhatBerthNeeds),
                  /*may_pass=*/true);
  }
  // An init container has ended before the main ones start, and so can use the devices of one.
  const auto can_lend = [&](const ExtendedClaim::Mapping& earlier) {
    const auto& all = pod_.extended_requests;
    return std::ranges::any_of(all, [&](const ExtendedRequest& it) {
      return it.container == earlier.container && it.resource == earlier.resource &&
             it.resource == asked.resource && it.count == asked.count &&
             it.role != ContainerRole::kSidecar;
    });
  };
  const auto lender = asked.role == ContainerRole::kInit ? std::ranges::find_if(mappings, can_lend)
                                                         : mappings.end();
  const bool borrows = lender != mappings.end();
  const std::string request =
      borrows ? lender->request : fmt::format("request-{}", extended.size());
  mappings.push_back({asked.container, asked.resource, request});
  if (borrows) return;
  extended.push_back(Prepare({request, device_class->object.name, {}, asked.count},
                             fmt::format("the request for {:?}", asked.resource)));
  extended.back().resource = asked.resource;
}

WantedDevices Wants::Prepare(const DeviceRequest& request, const std::string& owner) {
  WantedDevices wanted{request, cluster_.catalog.FindClass(request.device_class)};
  selector_count_ += request.selectors.size();
  for (const std::string& text : request.selectors) selector_bytes_ += text.size();
  if (All().size() >= kMostRequestsOfAPod || selector_count_ > kMostSelectorsOfAPod ||
      selector_bytes_ > cel::kLongestSelector) {
    Refuse(fmt::format("the pod's claims may have {} requests, and {} selectors of {} bytes in all",
                       kMostRequestsOfAPod, kMostSelectorsOfAPod, cel::kLongestSelector));
  } else if (wanted.device_class == nullptr) {
    Refuse(fmt::format("DeviceClass {:?} of {} not found", request.device_class, owner), true);
  } else if (!wanted.device_class->selectors) {
    Refuse(fmt::format("Berth cannot use a selector of DeviceClass {:?}: {}", request.device_class,
                       wanted.device_class->selectors.error()));
  } else if (auto selectors = cluster_.catalog.Compile(request.selectors); !selectors) {
    Refuse(fmt::format("Berth cannot use a selector of {}: {}", owner, selectors.error()));
  } else {
    wanted.selectors = std::move(*selectors);
  }
  if (problem) return wanted;

  // With no such device in sight, as when its nodes are powered down, the class has to tell.
  const DeviceKinds& kinds = KindsMatching(wanted);
  wanted.gres = kinds.empty() ? wanted.device_class->gres : kinds.begin()->first;
  if (kinds.size() == 1) wanted.mig_profile = kinds.begin()->second;
  if (!kinds.empty() && kinds.rbegin()->first != wanted.gres) {
    Refuse(
        fmt::format("{} matches both devices that Slurm counts as {} and others, which cannot be "
                    "told to Slurm: select one kind",
                    owner, kinds.rbegin()->first));
  } else if (!wanted.gres.empty() && !request.count) {
    Refuse(fmt::format("{} has allocationMode: All, which cannot be told to Slurm: give a count",
                       owner));
  } else if (wanted.gres == kGpuGres && !cluster_.config.gpus.UseDra()) {
    Refuse(
        fmt::format("{} is for GPUs of a DRA driver, which needs gpus.assignment to be auto or "
                    "dra: ask for {} instead",
                    owner, kNvidiaGpu));
  }
  return wanted;
}

const DeviceKinds& Wants::KindsMatching(const WantedDevices& wanted) const {
  auto& known = cluster_.catalog.kinds_by_request;
  if (known.size() > 1024) known.clear();
  const auto [entry, added] = known.try_emplace(
      fmt::format("{} {}", wanted.request.device_class, wanted.request.selectors));
  if (!added) return entry->second;
  for (const auto& [name, host] : cluster_.hosts) {
    if (!host.node) continue;
    const Inventory& inventory = cluster_.catalog.InventoryOf(*host.node);
    for (std::size_t place = 0; place < inventory.devices.size(); ++place) {
      const Published& device = inventory.devices[place];
      if (device.unusable.empty() && inventory.IsInClass(place, *wanted.device_class) == true &&
          MatchesAll(wanted.selectors, device) == true) {
        entry->second.emplace(device.gres, device.MigProfile());
      }
    }
  }
  return entry->second;
}

void Wants::CheckWhole() {
  if (const KnownClass* unread = empty() ? nullptr : cluster_.catalog.FindUnreadableGres()) {
    Refuse(
        fmt::format("Berth cannot tell which devices Slurm counts, since it cannot use a selector "
                    "of DeviceClass {:?}: {}",
                    unread->object.name, unread->selectors.error()));
  }
  if (const std::set<std::string> profiles = MigProfiles(); profiles.size() > 1) {
    Refuse(
        fmt::format("the pod asks for {} beside another kind of GPU, and a placeholder has GPUs "
                    "of one type: use one MIG profile",
                    *profiles.rbegin()));
  }
}

std::vector<const WantedDevices*> Wants::All() const {
  std::vector<const WantedDevices*> all;
  for (const WantedClaim& claim : claims) {
    for (const WantedDevices& wanted : claim.requests) all.push_back(&wanted);
  }
  for (const WantedDevices& wanted : extended) all.push_back(&wanted);
  return all;
}

std::set<std::string> Wants::MigProfiles() const {
  std::set<std::string> profiles;
  for (const WantedDevices* wanted : All()) {
    if (wanted->gres == kGpuGres && !IsGpu(wanted->resource)) profiles.insert(wanted->mig_profile);
  }
  for (const ExtendedRequest& asked : pod_.extended_requests) {
    const bool is_mig = asked.resource.starts_with(kMigResourcePrefix);
    if (!IsGpu(asked.resource)) continue;
    profiles.insert(is_mig ? asked.resource.substr(kMigResourcePrefix.size()) : "");
  }
  return profiles;
}

bool Wants::HasUncounted() const {
  return std::ranges::any_of(All(), [](const WantedDevices* it) { return it->gres.empty(); });
}

bool Wants::ClaimsGpus() const {
  return std::ranges::any_of(
      All(), [](const WantedDevices* it) { return it->gres == kGpuGres && !IsGpu(it->resource); });
}

std::vector<Gres> Wants::ToGres() const {
  std::map<std::string, std::int64_t> counts;
  std::set<std::string_view> counted_already;
  for (const WantedDevices* wanted : All()) {
    if (wanted->gres.empty()) continue;
    counts[wanted->gres] += wanted->request.count.value_or(0);
    if (IsGpu(wanted->resource) && counted_already.insert(wanted->resource).second) {
      counts[wanted->gres] -= AmountOf(pod_.requests, wanted->resource).RoundedUp();
    }
  }
  const std::set<std::string> profiles = MigProfiles();
  if (!profiles.empty()) counts.try_emplace(std::string(kGpuGres));
  std::vector<Gres> all;
  for (const auto& [name, count] : counts) {
    all.push_back({name, name == kGpuGres ? TypeOfProfile(cluster_, *profiles.begin()) : "",
                   static_cast<std::uint64_t>(std::max<std::int64_t>(count, 0))});
  }
  return all;
}

}  // namespace berth::placement
