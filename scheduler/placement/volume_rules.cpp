#include "scheduler/placement/volume_rules.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <tuple>

#include "scheduler/placement/matching.h"

namespace berth::placement {
namespace {

struct ZoneLabel {
  std::string_view key;
  std::string_view successor;
};

constexpr std::array<ZoneLabel, 4> kZoneLabels = {{
    {"topology.kubernetes.io/zone", "topology.kubernetes.io/zone"},
    {"topology.kubernetes.io/region", "topology.kubernetes.io/region"},
    {"failure-domain.beta.kubernetes.io/zone", "topology.kubernetes.io/zone"},
    {"failure-domain.beta.kubernetes.io/region", "topology.kubernetes.io/region"},
}};

bool Lists(const std::vector<std::string>& list, std::string_view item) {
  return std::find(list.begin(), list.end(), item) != list.end();
}

// A volume in several zones joins them with two underscores.
bool AmongZones(std::string_view zones, std::string_view zone) {
  for (std::size_t end = zones.find("__"); end != std::string_view::npos; end = zones.find("__")) {
    if (zones.substr(0, end) == zone) return true;
    zones.remove_prefix(end + 2);
  }
  return zones == zone;
}

// Volumes from before node affinity carry their zone as a label.
bool InZoneOf(const Volume& volume, const Node& node) {
  const auto on_node = [&](const ZoneLabel& label) { return node.labels.contains(label.key); };
  if (volume.labels.empty() || std::none_of(kZoneLabels.begin(), kZoneLabels.end(), on_node)) {
    return true;
  }
  return std::all_of(kZoneLabels.begin(), kZoneLabels.end(), [&](const ZoneLabel& label) {
    const std::string_view zones = ValueOf(volume.labels, label.key);
    return zones.empty() ||
           AmongZones(zones, ValueOf(node.labels, on_node(label) ? label.key : label.successor));
  });
}

bool Reaches(const Volume& volume, const Node& node) {
  return !volume.node_affinity || Matches(*volume.node_affinity, node);
}

bool Provisions(const StorageClass& storage_class, const Node& node) {
  const auto& topologies = storage_class.allowed_topologies;
  return !storage_class.provisioner.empty() &&
         storage_class.provisioner != "kubernetes.io/no-provisioner" &&
         (!topologies || topologies->empty() || Matches(*topologies, node));
}

bool Satisfies(const Volume& volume, const Claim& claim) {
  const auto block = [](const std::string& mode) { return mode == "Block"; };
  const auto offered = [&](const std::string& mode) { return Lists(volume.access_modes, mode); };
  return volume.storage_class == claim.storage_class && volume.size >= claim.size &&
         block(volume.volume_mode) == block(claim.volume_mode) &&
         std::all_of(claim.access_modes.begin(), claim.access_modes.end(), offered);
}

bool UsedByAnother(const Cluster& cluster, const Pod& pod, const Claim& claim,
                   const std::string& key) {
  const auto users = cluster.claim_users.find(key);
  const auto& own = pod.volume_claims;
  return users != cluster.claim_users.end() &&
         users->second >
             (cluster.FindResident(pod.uid) ? std::count(own.begin(), own.end(), claim.name) : 0);
}

}  // namespace

VolumeRules::VolumeRules(const Cluster& cluster, const Pod& pod) {
  const auto& names = pod.volume_claims;
  for (auto name = names.begin(); name != names.end() && problem_.empty(); ++name) {
    if (std::find(names.begin(), name, *name) == name) AddClaim(cluster, pod, *name);
  }
  // Like kube-scheduler, serve the smallest claim first.
  std::stable_sort(delayed_.begin(), delayed_.end(), [](const Delayed& a, const Delayed& b) {
    return a.claim->size < b.claim->size;
  });
}

void VolumeRules::AddClaim(const Cluster& cluster, const Pod& pod, const std::string& name) {
  const std::string key = pod.ns + "/" + name;
  const auto found = cluster.claims.find(key);
  if (found == cluster.claims.end()) {
    problem_ = fmt::format("persistentvolumeclaim \"{}\" not found", name);
    return;
  }
  const Claim& claim = found->second;
  if (!claim.bound && !awaited_) awaited_ = &claim;
  const auto storage_class = cluster.storage_classes.find(claim.storage_class);
  const bool delayed = storage_class != cluster.storage_classes.end() &&
                       storage_class->second.waits_for_first_consumer;
  const auto volume = cluster.volumes.find(claim.volume);

  if (claim.deleting) {
    problem_ = fmt::format("persistentvolumeclaim \"{}\" is being deleted", name);
  } else if (Lists(claim.access_modes, "ReadWriteOncePod") &&
             UsedByAnother(cluster, pod, claim, key)) {
    problem_ = fmt::format(
        "persistentvolumeclaim \"{}\" is ReadWriteOncePod and in use by another pod", name);
  } else if (!claim.bound && !delayed) {
    problem_ = fmt::format("pod has unbound immediate PersistentVolumeClaims (\"{}\")", name);
  } else if (claim.volume.empty()) {
    delayed_.push_back(FindCandidates(cluster, claim, storage_class->second));
  } else if (volume == cluster.volumes.end()) {
    // A volume that has just been provisioned can come into sight after its claim says so.
    problem_ = fmt::format("persistentvolume \"{}\" of claim \"{}\" not found", claim.volume, name);
    awaited_ = &claim;
  } else {
    bound_.push_back(&volume->second);
  }
}

VolumeRules::Delayed VolumeRules::FindCandidates(const Cluster& cluster, const Claim& claim,
                                                 const StorageClass& storage_class) {
  Delayed delayed{&claim, &storage_class};
  if (!claim.selected_node.empty()) return delayed;
  const std::string key = claim.ns + "/" + claim.name;
  const Volume* promised = nullptr;
  for (const auto& [name, volume] : cluster.volumes) {
    if (!Satisfies(volume, claim)) continue;
    // A released volume still names a claim that is gone, and a new one may have that name.
    if (volume.claim == key && (volume.claim_uid.empty() || volume.claim_uid == claim.uid)) {
      return {&claim, &storage_class, {&volume}, /*reserved=*/true};
    }
    if (!volume.available || !volume.claim.empty()) continue;
    if (claim.selector && !Matches(*claim.selector, volume.labels)) continue;
    const auto promise = cluster.promises.find(name);
    if (promise == cluster.promises.end()) {
      delayed.candidates.push_back(&volume);
    } else if (promise->second.claim == key) {
      promised = &volume;
    }
  }
  if (promised) delayed.candidates = {promised};
  std::sort(delayed.candidates.begin(), delayed.candidates.end(), [](const auto* a, const auto* b) {
    return std::tie(a->size, a->name) < std::tie(b->size, b->name);
  });
  return delayed;
}

std::optional<Objection> VolumeRules::Judge(const Node& node,
                                            std::vector<VolumeStep>* steps) const {
  constexpr Objection kNoVolume{"node(s) didn't find available persistent volumes to bind"};
  for (const Volume* volume : bound_) {
    if (!Reaches(*volume, node)) return {{"node(s) didn't match PersistentVolume's node affinity"}};
    if (!InZoneOf(*volume, node)) return {{"node(s) had no available volume zone"}};
  }
  std::vector<const Volume*> chosen;
  for (const auto& [claim, storage_class, candidates, reserved] : delayed_) {
    if (!claim->selected_node.empty()) {
      if (claim->selected_node != node.name) return kNoVolume;
      continue;
    }
    const auto volume = std::find_if(candidates.begin(), candidates.end(), [&](const Volume* it) {
      return Reaches(*it, node) && std::find(chosen.begin(), chosen.end(), it) == chosen.end();
    });
    if (volume != candidates.end()) {
      chosen.push_back(*volume);
      if (steps && !reserved) steps->push_back({*claim, node.name, **volume});
    } else if (claim->refused_nodes.contains(node.name)) {
      return {
          {"node(s) were refused by the provisioner of persistentvolumeclaim \"{}\"", claim->name}};
    } else if (!reserved && Provisions(*storage_class, node)) {
      if (steps) steps->push_back({*claim, node.name, std::nullopt});
    } else {
      return kNoVolume;
    }
  }
  return std::nullopt;
}

void NoteRefusals(const Claim& before, Claim& now) {
  if (before.uid != now.uid || !now.volume.empty()) return;
  now.refused_nodes = before.refused_nodes;
  // A provisioner refuses a Node by taking its name off. Berth would take its own mark off too.
  if (!before.selected_node.empty() && now.selected_node.empty() && !now.selected_for.empty())
    now.refused_nodes.insert(before.selected_node);
}

void PromiseVolumes(Cluster& cluster, const PodUid& pod, const std::vector<VolumeStep>& steps) {
  const auto kept = [&](const std::string& name) {
    return std::any_of(steps.begin(), steps.end(), [&](const VolumeStep& step) {
      return step.volume && step.volume->name == name;
    });
  };
  cluster.generation += std::erase_if(cluster.promises, [&](const auto& entry) {
    return entry.second.pod == pod && !kept(entry.first);
  });
  for (const VolumeStep& step : steps) {
    if (!step.volume) continue;
    const Promise promise{step.claim.ns + "/" + step.claim.name, pod};
    if (cluster.promises.try_emplace(step.volume->name, promise).second) ++cluster.generation;
  }
}

}  // namespace berth::placement
