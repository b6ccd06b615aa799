#include "scheduler/placement/cluster.h"

#include <algorithm>
#include <tuple>

#include "scheduler/placement/node_map.h"

namespace berth::placement {
namespace {

// Most updates of a running pod change only its status, which no filter reads.
bool PlacedAlike(const Pod& a, const Pod& b) {
  return a.node_name == b.node_name && a.requests == b.requests && a.labels == b.labels &&
         a.deletion_deadline.has_value() == b.deletion_deadline.has_value();
}

bool MappedAlike(const Node& a, const Node& b) {
  return std::tie(a.labels, a.addresses, a.provider_id) ==
         std::tie(b.labels, b.addresses, b.provider_id);
}

bool MappedAlike(const SlurmNode& a, const SlurmNode& b) {
  return std::tie(a.hostname, a.address, a.comment, a.instance_id, a.cloud, a.asleep, a.external) ==
         std::tie(b.hostname, b.address, b.comment, b.instance_id, b.cloud, b.asleep, b.external);
}

template <typename Map, typename Key>
void AddCount(Map& counts, const Key& key, int sign) {
  if ((counts[key] += sign) == 0) counts.erase(key);
}

}  // namespace

Share Share::Of(const JobRequest& request) {
  return {request.cpus * kOne, request.memory_mib * kMebibyte, request.gpus * kOne, request.user_id,
          request.sharing};
}

bool Slot::InAny(const std::vector<std::string>& partitions) const {
  return partitions.empty() ||
         std::find_first_of(partitions.begin(), partitions.end(), node.partitions.begin(),
                            node.partitions.end()) != partitions.end();
}

template <typename Edit>
void Cluster::EditResident(const PodUid& uid, Edit edit) {
  const auto [entry, added] = residents.try_emplace(uid);
  Resident& resident = entry->second;
  if (!added) Count(resident, -1);
  edit(resident);
  if (resident.bound || resident.placeholder) {
    Count(resident, +1);
  } else {
    residents.erase(entry);
  }
}

void Cluster::SetBound(const PodUid& uid, const PodPtr& pod) {
  const Resident* known = FindResident(uid);
  const PodPtr before = known ? known->bound : nullptr;
  if (!before && !pod) return;
  if (!before || !pod || !PlacedAlike(*before, *pod) || before->ip != pod->ip) {
    NoticeSlurmd(pod ? pod : before);
  }
  EditResident(uid, [&](Resident& resident) {
    resident.bound = pod;
    // One copy of the pod will do for both.
    if (pod && resident.placeholder && resident.placeholder->pod->requests == pod->requests) {
      resident.placeholder->pod = pod;
    }
  });
  if (!before || !pod || !PlacedAlike(*before, *pod)) ++generation;
}

void Cluster::SetPlaceholder(const PodUid& uid, std::optional<Resident::Placeholder> placeholder) {
  const Resident* known = FindResident(uid);
  const auto* before = known && known->placeholder ? &*known->placeholder : nullptr;
  if (!before && !placeholder) return;
  const bool same = before && placeholder && before->slurm_node == placeholder->slurm_node &&
                    before->node == placeholder->node && before->share == placeholder->share &&
                    PlacedAlike(*before->pod, *placeholder->pod);
  if (same) return;
  EditResident(uid, [&](Resident& resident) { resident.placeholder = std::move(placeholder); });
  ++generation;
}

void Cluster::Count(Resident& resident, int sign) {
  const Pod& pod = resident.pod();
  if (resident.placeholder) CountPlaceholder(*resident.placeholder, sign);
  for (const std::string& claim : pod.volume_claims) {
    AddCount(claim_users, pod.ns + "/" + claim, sign);
  }
  if (resident.node_name().empty()) return;

  Host& host = hosts[resident.node_name()];
  const Amounts amounts = Amounts::OfPod(pod.requests);
  host.used.Add(amounts, sign);
  if (!resident.placeholder && !pod.annotations.contains(names::kJobId)) {
    host.used_by_others.Add(amounts, sign);
  }
  if (pod.ns == config.own_namespace && pod.labels.contains(names::kAgent)) {
    host.agents += sign;
    host.agents_without_nri += pod.found_no_nri ? sign : 0;
    host.working_agents += pod.ready && !pod.found_no_nri ? sign : 0;
  }
  if (sign > 0) {
    resident.host = &host;
    if (!pod.host_ports.empty()) host.port_users.push_back(&pod);
    if (!pod.required_anti_affinity.empty()) repellers.insert(&resident);
  } else {
    resident.host = nullptr;
    std::erase(host.port_users, &pod);
    repellers.erase(&resident);
    DropIfEmpty(resident.node_name());
  }
}

void Cluster::CountPlaceholder(const Resident::Placeholder& placeholder, int sign) {
  Slot& slot = slots_by_name_[placeholder.slurm_node];
  const Share& share = placeholder.share;
  slot.held.Add(Amounts::OfPod(placeholder.pod->requests), sign);
  slot.taken.cpu += sign * share.cpu;
  slot.taken.memory += sign * share.memory;
  slot.taken.gpus += sign * share.gpus;
  if (share.sharing == Sharing::kNobody) slot.whole_node_jobs += sign;
  if (share.sharing == Sharing::kUser) slot.one_user_jobs += sign;
  AddCount(slot.jobs_by_user, share.user_id, sign);
}

void Cluster::NoticeSlurmd(const PodPtr& pod) {
  if (slurmd_pod_names_.contains(pod->name) || slurmd_pod_names_.contains(pod->hostname)) {
    mapping_stale_ = true;
    ++generation;
  }
}

void Cluster::DropIfEmpty(const std::string& host_name) {
  const auto host = hosts.find(host_name);
  if (!host->second.node && host->second.used.pods == 0) hosts.erase(host);
}

void Cluster::SetNode(const std::string& name, std::optional<Node> node) {
  Host& host = hosts[name];
  if (host.node != node) {
    if (!host.node || !node || !MappedAlike(*host.node, *node)) mapping_stale_ = true;
    host.allocatable = node ? Amounts::Of(node->allocatable) : Amounts();
    host.node = std::move(node);
    catalog.NoteNodeChange(name);
    ++generation;
  }
  DropIfEmpty(name);
}

void Cluster::SetSlurmNodes(const std::vector<SlurmNode>& nodes) {
  const auto unchanged = [&](const SlurmNode& node) {
    const Slot* slot = FindSlot(node.name);
    return slot && slot->node == node;
  };
  if (nodes.size() == slots.size() && std::all_of(nodes.begin(), nodes.end(), unchanged)) return;

  for (const auto& [uid, entry] : unsettled) CountUnsettled(entry, -1);
  if (nodes.size() != slots.size()) mapping_stale_ = true;
  for (Slot* slot : slots) slot->listed = false;
  std::unordered_set<const Slot*> before(slots.begin(), slots.end());
  slots.clear();
  for (const SlurmNode& node : nodes) {
    Slot& slot = slots_by_name_[node.name];
    if (!before.contains(&slot) || !MappedAlike(slot.node, node)) mapping_stale_ = true;
    slot.node = node;
    slot.listed = true;
    if (slot.serial == 0) slot.serial = ++last_serial_;
    slots.push_back(&slot);
  }
  std::sort(slots.begin(), slots.end(),
            [](const Slot* a, const Slot* b) { return a->node.name < b->node.name; });
  std::erase_if(slots_by_name_, [](const auto& entry) {
    const Slot& slot = entry.second;
    return !slot.listed && slot.jobs_by_user.empty() && slot.native_gpus.empty();
  });
  for (const auto& [uid, entry] : unsettled) CountUnsettled(entry, +1);
  ++generation;
}

void Cluster::SetNativeGpus(std::vector<NativeGpus> holdings) {
  if (holdings == native_gpus_) return;
  for (const NativeGpus& old : native_gpus_) slots_by_name_[old.slurm_node].native_gpus.clear();
  native_gpus_ = std::move(holdings);
  for (const NativeGpus& holding : native_gpus_) {
    slots_by_name_[holding.slurm_node].native_gpus.push_back(holding);
  }
  ++generation;
}

void Cluster::SetUnsettled(const PodUid& uid, std::optional<Unsettled> entry) {
  if (const auto old = unsettled.find(uid); old != unsettled.end()) {
    CountUnsettled(old->second, -1);
    unsettled_repellers.erase(old->second.pod.get());
    unsettled.erase(old);
  }
  if (!entry) return;
  CountUnsettled(*entry, +1);
  if (!entry->pod->required_anti_affinity.empty()) unsettled_repellers.insert(entry->pod.get());
  unsettled.emplace(uid, std::move(*entry));
}

void Cluster::CountUnsettled(const Unsettled& entry, int sign) {
  const Amounts amounts = Amounts::OfPod(entry.pod->requests);
  for (Slot* slot : slots) {
    if (slot->serial < entry.excluded.size() && entry.excluded[slot->serial]) continue;
    if (slot->InAny(entry.partitions)) slot->expected.Add(amounts, sign);
  }
}

void Cluster::RefreshMapping() {
  if (!mapping_stale_) return;
  mapping_stale_ = false;

  NodeMap map(config);
  for (const Slot* slot : slots) map.AddSlurmNode(slot->node);
  for (auto& [name, host] : hosts) {
    host.slots.clear();
    if (host.node) map.AddNode(*host.node);
  }
  for (const auto& [uid, resident] : residents) {
    if (resident.bound) map.AddPod(*resident.bound);
  }
  for (Slot* slot : slots) {
    Mapping mapping = map.Find(slot->node);
    slot->host = mapping.node ? &hosts.at(mapping.node->name) : nullptr;
    slot->ambiguous = mapping.ambiguous;
    slot->unmapped_why = std::move(mapping.why);
    if (slot->host) slot->host->slots.push_back(slot);
  }
  slurmd_pod_names_ = map.pod_names();
}

const Slot* Cluster::FindSlot(const std::string& name) const {
  const auto found = slots_by_name_.find(name);
  return found != slots_by_name_.end() && found->second.listed ? &found->second : nullptr;
}

std::vector<bool> Cluster::SlotsNamed(const std::vector<std::string>& names) const {
  std::vector<bool> named(names.empty() ? 0 : last_serial_ + 1);
  for (const std::string& name : names) {
    if (const Slot* slot = FindSlot(name)) named[slot->serial] = true;
  }
  return named;
}

const Resident* Cluster::FindResident(const PodUid& uid) const {
  const auto found = residents.find(uid);
  return found == residents.end() ? nullptr : &found->second;
}

std::vector<std::string> Cluster::PartitionsOf(const JobRequest& request) const {
  // A reservation can bring a partition of its own.
  const bool by_default = request.partition.empty() && request.reservation.empty();
  std::string_view list = by_default ? default_partition : request.partition;
  std::vector<std::string> partitions;
  while (!list.empty()) {
    const std::size_t length = std::min(list.find(','), list.size());
    partitions.emplace_back(list.substr(0, length));
    list.remove_prefix(std::min(length + 1, list.size()));
  }
  return partitions;
}

}  // namespace berth::placement
