#include "scheduler/placement/applicants.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "bridge/policy/settings.h"
#include "bridge/policy/text.h"

namespace berth::placement {
namespace {

// Of NVIDIA's GPU operator. It is there before the device plugin has started.
constexpr std::string_view kGpusPresent = "nvidia.com/gpu.present";
// Slurm takes a RealMemory of 1 to mean that none was given.
constexpr std::uint64_t kLeastMebibytes = 2;
constexpr std::uint32_t kMostGpusOnNode = 1024;

NodeGrant InSlurmsUnits(const Amounts& amounts) {
  Milli gpus = 0;
  for (const std::string_view resource : kWholeGpuResources) gpus += amounts.Other(resource);
  return {static_cast<std::uint32_t>(std::clamp<Milli>(amounts.cpu / kOne, 0, kMostCpus)),
          static_cast<std::uint64_t>(std::clamp<Milli>(amounts.memory / kMebibyte, 0, INT32_MAX)),
          static_cast<std::uint32_t>(std::clamp<Milli>(gpus / kOne, 0, kMostGpusOnNode))};
}

std::uint32_t CountPublishedGpus(const Inventory& inventory) {
  if (!inventory.HasGpus()) return 0;
  const std::vector<std::size_t>& gpus = inventory.by_gres.find(kGpuGres)->second;
  const auto is_mig = [&](std::size_t place) {
    return !inventory.devices[place].MigProfile().empty();
  };
  return std::ranges::any_of(gpus, is_mig) ? 0 : gpus.size();
}

void Measure(const Cluster& cluster, const Host& host, Applicant& applicant) {
  Amounts left = host.allocatable;
  left.Add(host.used_by_others, -1);
  NodeGrant spare = InSlurmsUnits(left);
  NodeGrant& whole = applicant.whole = InSlurmsUnits(host.allocatable);
  // Where an index stands for one particular GPU, Slurm must have an index for each.
  if (whole.gpus == 0) {
    spare.gpus = whole.gpus = CountPublishedGpus(cluster.catalog.InventoryOf(*host.node));
  }
  const StringMap& labels = host.node->labels;
  ExternalNode& wanted = applicant.wanted;
  wanted.cpus = spare.cpus;
  wanted.memory_mib = spare.memory_mib;
  wanted.gpus = spare.gpus;
  if (wanted.gpus > 0) {
    wanted.gpu_type =
        ValueOf(cluster.config.scheduler.gpu_types, ValueOf(labels, names::kGpuClass));
  }
  applicant.lacks_its_gpus = whole.gpus == 0 && (labels.contains(names::kGpuClass) ||
                                                 ValueOf(labels, kGpusPresent) == "true");
}

// Whoever may edit a Node, its kubelet too, writes these texts, and they become a line of
// slurm.conf.
std::string FindFlaw(const ExternalNode& wanted, const std::vector<SlurmPartition>& partitions) {
  if (!text::IsDnsName(wanted.name) && !text::IsLabelValue(wanted.name)) {
    return fmt::format("Slurm cannot take its name: give it the label {}", names::kSlurmNodeName);
  }
  if (text::Contains({"all", "default"}, text::Lower(wanted.name))) {
    return fmt::format("Slurm gives the name {} a meaning: choose another with the label {}",
                       wanted.name, names::kSlurmNodeName);
  }
  if (!text::IsIpv4(wanted.address) && !text::IsIpv6(wanted.address)) {
    return "it has no InternalIP address: check its kubelet's --node-ip";
  }
  for (const std::string& name : wanted.features) {
    const bool exists = std::ranges::count(partitions, name, &SlurmPartition::name) > 0;
    if (exists && text::IsLabelValue(name)) continue;
    return fmt::format(
        "its annotation {} names {}, which is no partition of Slurm's: correct it, or "
        "add the partition to slurm.conf",
        names::kExternalPartitions, text::Quote(name));
  }
  if (!std::ranges::all_of(text::Split(wanted.topology, ",:"), text::IsLabelValue) ||
      wanted.topology.find_first_of(" \t\r\n") != std::string::npos) {
    return fmt::format("its annotation {} is {}: use TOPOLOGY:UNIT, as in default:block1",
                       names::kTopologySpec, text::Quote(wanted.topology));
  }
  if (wanted.cpus == 0 || wanted.memory_mib < kLeastMebibytes) {
    return "its other pods leave less than one CPU, or no memory: move some of them";
  }
  return "";
}

Applicant Describe(const Cluster& cluster, const Host& host,
                   const std::vector<SlurmPartition>& partitions) {
  const Node& node = *host.node;
  const std::string_view renamed = ValueOf(node.labels, names::kSlurmNodeName);
  const std::vector<std::string> named = text::Split(node.external_partitions);
  const std::set<std::string> features(named.begin(), named.end());
  Applicant applicant{.node = node.name,
                      .wanted = {.name = renamed.empty() ? node.name : std::string(renamed),
                                 .address = node.internal_ip,
                                 .features = {features.begin(), features.end()},
                                 .topology = std::string(text::Trim(node.topology))}};
  Measure(cluster, host, applicant);
  applicant.problem = FindFlaw(applicant.wanted, partitions);
  // Slurm would hand the same machine out twice.
  for (const Slot* slot : host.slots) {
    if (slot->node.external) continue;
    applicant.problem =
        fmt::format("it is already Slurm node {}, which has a slurmd: remove its label {}",
                    slot->node.name, names::kExternalNode);
  }
  return applicant;
}

}  // namespace

std::vector<Applicant> ListApplicants(const Cluster& cluster,
                                      const std::vector<SlurmPartition>& partitions) {
  std::vector<Applicant> applicants;
  for (const auto& [name, host] : cluster.hosts) {
    if (!host.node || !host.node->labels.contains(names::kExternalNode)) continue;
    if (text::ParseBool(ValueOf(host.node->labels, names::kExternalNode)).value_or(true)) {
      applicants.push_back(Describe(cluster, host, partitions));
    }
  }
  std::ranges::sort(applicants, {},
                    [](const Applicant& it) { return std::tie(it.wanted.name, it.node); });
  for (std::size_t i = 1; i < applicants.size(); ++i) {
    if (applicants[i].wanted.name != applicants[i - 1].wanted.name) continue;
    applicants[i].problem = applicants[i - 1].problem =
        fmt::format("Nodes {} and {} would have the same name in Slurm: correct the label {}",
                    applicants[i - 1].node, applicants[i].node, names::kSlurmNodeName);
  }
  return applicants;
}

}  // namespace berth::placement
