#include "scheduler/placement/devices/slurm_order.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cstring>

#include "bridge/policy/text.h"

namespace berth::placement {
namespace {

// The first is Kubernetes' standard. NVIDIA's driver had the second until 25.12.
std::string PciAddressOf(const Published& gpu) {
  const std::string_view standard = gpu.Text("resource.kubernetes.io/pciBusID");
  return text::Lower(standard.empty() ? gpu.Text("gpu.nvidia.com/pcieBusID") : standard);
}

// 3 in gpu-3, in gpu-3-mig-1g5gb-19-0 and in 3g.20gb.
std::optional<int> FirstNumberIn(std::string_view name) {
  name.remove_prefix(std::min(name.find_first_of("0123456789"), name.size()));
  int number = 0;
  if (std::from_chars(name.begin(), name.end(), number).ec != std::errc()) return std::nullopt;
  return number;
}

bool ComesFirstByName(const Published& a, const Published& b) {
  return strverscmp(a.id.name.c_str(), b.id.name.c_str()) < 0;
}

// AutoDetect seems to put whole GPUs first. Then come MIG devices, by their GPU's minor number and
// their instance id, which is lower for a larger profile. Returns what they lack for that, if any.
std::string_view SortGpus(const Inventory& inventory, std::vector<std::size_t>& gpus,
                          GpuOrder order) {
  std::string_view lack;
  const auto rank = [&](std::size_t place) {
    const Published& gpu = inventory.devices[place];
    const bool whole = gpu.MigProfile().empty();
    const bool by_address = whole && order == GpuOrder::kPci;
    const std::string address = by_address ? PciAddressOf(gpu) : "";
    const std::optional<int> minor = FirstNumberIn(gpu.id.name);
    if (by_address && address.empty()) {
      lack = "no PCI address, which gpus.indexOrder: pci needs";
    } else if (!by_address && !minor) {
      lack = "no minor number in their names";
    }
    return std::tuple(!whole, address, minor, -FirstNumberIn(gpu.MigProfile()).value_or(0));
  };
  std::ranges::stable_sort(gpus, {}, rank);
  return lack;
}

void FollowOrder(Inventory& inventory, std::vector<std::size_t>& gpus, GpuOrder order) {
  if (order != GpuOrder::kAuto) {
    inventory.gpu_disorder = SortGpus(inventory, gpus, order);
  } else {
    std::vector<std::size_t> by_minor = gpus;
    const bool has_both = SortGpus(inventory, gpus, GpuOrder::kPci).empty() &&
                          SortGpus(inventory, by_minor, GpuOrder::kMinor).empty();
    if (!has_both || gpus != by_minor) {
      inventory.gpu_doubt =
          "their PCI order may not be their minor order: an administrator sets gpus.indexOrder to "
          "pci if gres.conf has AutoDetect=nvml, rsmi or oneapi, and to minor if it has "
          "AutoDetect=nvidia or only File=";
    }
  }
  const auto is_mig = [&](std::size_t it) { return !inventory.devices[it].MigProfile().empty(); };
  if (std::ranges::any_of(gpus, is_mig)) {
    inventory.gpu_doubt =
        "no driver publishes the order of MIG devices: an administrator lists them in the Node's "
        "annotation berth.slurm/gpu-order";
  }
}

std::optional<GpuOrder> OrderNamedBy(const Node& node) {
  const std::string word = text::Lower(text::Trim(node.gpu_order));
  if (word == "pci") return GpuOrder::kPci;
  return word == "minor" ? std::optional(GpuOrder::kMinor) : std::nullopt;
}

void FollowGivenOrder(Inventory& inventory, std::vector<std::size_t>& gpus,
                      std::string_view given) {
  std::vector<std::size_t> ordered;
  for (const std::string& word : text::Split(given, ", \n")) {
    const auto named = std::ranges::find_if(gpus, [&](std::size_t place) {
      const Published& gpu = inventory.devices[place];
      return gpu.id.name == word || gpu.Text(gpu.id.driver + "/uuid") == word;
    });
    ordered.push_back(named == gpus.end() ? inventory.devices.size() : *named);
  }
  if (std::ranges::is_permutation(ordered, gpus)) {
    gpus = std::move(ordered);
  } else {
    inventory.gpu_disorder = "an annotation berth.slurm/gpu-order that does not list each once";
  }
}

}  // namespace

GpuOrder GpuOrderOf(const Config& config, const Node& node) {
  return OrderNamedBy(node).value_or(config.gpus.index_order);
}

void PutInSlurmsOrder(Inventory& inventory, const Config& config, const Node& node) {
  for (auto& [gres, places] : inventory.by_gres) {
    std::ranges::stable_sort(places, ComesFirstByName,
                             [&](std::size_t it) -> auto& { return inventory.devices[it]; });
    if (gres != kGpuGres) continue;
    if (text::Trim(node.gpu_order).empty() || OrderNamedBy(node)) {
      FollowOrder(inventory, places, GpuOrderOf(config, node));
    } else {
      FollowGivenOrder(inventory, places, node.gpu_order);
    }
  }
}

std::string Disagreement(const Slot& slot, const Inventory& inventory, std::string_view gres) {
  const auto published = inventory.by_gres.find(gres);
  if (published == inventory.by_gres.end()) return "";
  std::uint64_t in_slurm = 0;
  for (const Gres& it : slot.node.gres) in_slurm += it.name == gres ? it.count : 0;
  // A device that has fallen off the bus shifts all those after it.
  if (published->second.size() != in_slurm) {
    return fmt::format("published {} devices where Slurm has {} of gres/{}",
                       published->second.size(), in_slurm, gres);
  }
  if (gres != kGpuGres) return "";
  if (slot.host->allocatable.Gpus() > 0) return "offered GPUs through a device plugin too";
  return inventory.gpu_disorder.empty() ? ""
                                        : fmt::format("had GPUs with {}", inventory.gpu_disorder);
}

std::string_view DoubtOfIndexes(const Cluster& cluster, const Slot& slot) {
  // Only pods use a node with no slurmd, and they all go by one order.
  if (slot.node.external || slot.node.gpus < 2) return "";
  return cluster.catalog.InventoryOf(*slot.host->node).gpu_doubt;
}

bool NamesProfile(const Config& config, std::string_view type, std::string_view profile) {
  if (profile.empty() || type.empty()) return false;
  return type == profile || type.ends_with("_" + std::string(profile)) ||
         ValueOf(config.scheduler.gpu_types, profile) == type;
}

}  // namespace berth::placement
