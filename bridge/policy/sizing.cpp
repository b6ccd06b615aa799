#include "bridge/policy/sizing.h"

#include <fmt/core.h>

#include <algorithm>

#include "bridge/policy/pooling.h"
#include "bridge/policy/text.h"

namespace berth {
namespace {

std::int64_t Annotated(const Settings& settings, Setting setting) {
  const auto found = settings.find(setting);
  return found == settings.end()
             ? 0
             : static_cast<std::int64_t>(
                   text::ParseWhole(found->second, INT32_MAX).value_or(INT32_MAX));
}

Confinement ConfinementOf(const Config& config, const JobRequest& request,
                          const PartitionSizes& partition, bool asks_for_pool) {
  const bool has_its_nodes = request.sharing == Sharing::kNobody ||
                             request.sharing == Sharing::kTopology ||
                             (partition.whole_nodes && !asks_for_pool);
  if (!config.confines || has_its_nodes) return Confinement::kNone;
  return partition.counts_memory ? Confinement::kCpuAndMemory : Confinement::kCpu;
}

// What a bare sbatch would get.
Portion SlurmsDefault(const PartitionSizes& partition, std::uint64_t cpus, std::uint64_t gpus) {
  const JobDefaults& defaults = partition.defaults;
  if (cpus == 0) cpus = std::clamp<std::uint64_t>(defaults.cpus_per_gpu * gpus, 1, kMostCpus);
  std::uint64_t mib = defaults.mib_per_gpu * gpus;
  if (mib == 0) mib = defaults.mib_per_node;
  if (mib == 0) mib = defaults.mib_per_cpu * cpus;
  Portion amounts = Portion::Of({static_cast<std::uint32_t>(cpus), mib});
  if (mib == 0 || !partition.counts_memory) amounts.bytes = 0;
  return amounts;
}

// What the profile or the configuration gives a pod that requests none, or 0.
std::int64_t ConfiguredDefault(const Config& config, const Profile& profile,
                               const Metered& resource) {
  const std::int64_t of_profile = Portion::Among(profile.default_requests).*resource.amount;
  return of_profile > 0 ? of_profile : Portion::Among(config.default_requests).*resource.amount;
}

}  // namespace

PodSize SizeCpusAndMemory(const Config& config, const Profile& profile, const Pod& pod,
                          const Settings& settings, const Surroundings& surroundings,
                          JobRequest& request, Findings& findings) {
  const SiteSizes* site = surroundings.sizes;
  const PartitionSizes partition = site ? site->For(request.partition) : PartitionSizes();
  const bool asks_for_pool = AsksForPool(profile, settings);
  request.confinement = ConfinementOf(config, request, partition, asks_for_pool);
  const Portion annotated{
      Annotated(settings, Setting::kCpus) * Portion::kMillicpusInCpu,
      std::min(Annotated(settings, Setting::kMemory) * Portion::kBytesInMib, Portion::kMost)};

  PodSize size{
      .requested = Widest(Portion::RequestedBy(pod), annotated),
      .rules = {request.confinement, !asks_for_pool && !settings.contains(Setting::kMaxNodes)}};
  for (const Metered* resource : kAllMetered) {
    if (pod.ContainersAskFor(resource->name)) continue;
    std::int64_t& amount = size.requested.*resource->amount;
    std::int64_t given = ConfiguredDefault(config, profile, *resource);
    const std::int64_t beside = Portion::Among(pod.beside_containers).*resource->amount;
    if (given == 0 && annotated.*resource->amount > beside) {
      given = annotated.*resource->amount - beside;
      size.missing[std::string(resource->name)] = resource->AsQuantity(given);
    } else if (given == 0 && site != nullptr) {
      const std::uint32_t cpus = resource == &kMeteredCpu ? 0 : size.requested.Cpus();
      given = SlurmsDefault(partition, cpus, request.gpus).*resource->amount;
      if (given > 0)
        size.missing[std::string(resource->name)] = size.defaulted[std::string(resource->name)] =
            resource->AsQuantity(given);
    }
    if (given > 0) amount = std::max(amount, given + beside);
    if (amount > 0 || (resource == &kMeteredMemory && !partition.counts_memory)) continue;
    findings.problems.push_back(
        fmt::format("the pod requests no {0}, and Slurm's default is not known: set "
                    "resources.requests.{0}, for example to {1}",
                    resource->name, resource == &kMeteredCpu ? "1" : "256Mi"));
  }
  // Slurm takes no memory at all for the whole node's.
  if (size.requested.bytes == 0) size.requested.bytes = Portion::kBytesInMib;
  size.booked = Widest(size.requested, ReachOf(pod, request.confinement));
  request.cpus = size.booked.Cpus();
  request.memory_mib = size.booked.Mebibytes();
  if (request.cpus > kMostCpus) {
    findings.problems.push_back(
        fmt::format("the pod {} {} cpu: lower it, as Slurm takes at most {}",
                    size.requested.Cpus() > kMostCpus ? "requests" : "has a limit of", request.cpus,
                    kMostCpus));
  }

  const std::string defaults = size.defaulted.empty()
                                   ? std::string(ValueOf(pod.annotations, names::kDefaultRequests))
                                   : size.DescribeDefaults();
  if (!defaults.empty()) {
    findings.warnings.push_back(
        fmt::format("the pod lacks requests, and so gets this site's default, {}: set "
                    "resources.requests to choose for yourself",
                    text::Quote(defaults)));
  }
  return size;
}

std::string PodSize::DescribeDefaults() const {
  std::vector<std::string> parts;
  for (const auto& [name, amount] : defaulted) parts.push_back(name + "=" + FormatQuantity(amount));
  return text::Join(parts, ",");
}

}  // namespace berth
