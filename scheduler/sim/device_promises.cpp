#include "scheduler/sim/device_promises.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "bridge/policy/text.h"
#include "scheduler/sim/external_promises.h"
#include "scheduler/sim/gang_promises.h"
#include "scheduler/sim/parent_promises.h"
#include "scheduler/sim/pool_promises.h"

namespace berth::sim {
namespace {

BrokenPromise TwoHolders(const DeviceId& device, const PodLife& life, const std::string& other) {
  return {2, fmt::format("{} and {} both have {} of {}", life.pod.uid.value, other, device.name,
                         device.pool)};
}

void CheckAgainstNativeJobs(const World& world, const PodLife& life) {
  const std::string& node = life.pod.node_name;
  if (SlurmTookItsNodeUnasked(life)) return;
  for (const auto& [id, job] : world.slurm.jobs) {
    if (!job->held.contains(node) || (job->mark && job->mark->installation == kInstallation))
      continue;
    for (const std::uint32_t index : job->gpus.at(node)) {
      if (!life.devices.contains(GpuAt(node, index))) continue;
      throw TwoHolders(GpuAt(node, index), life, fmt::format("job {}", id.value));
    }
  }
}

// Those that the pod's annotation names, and that of no other pod running there.
std::vector<std::uint32_t> OwnIndexesAmong(std::vector<std::uint32_t> granted, const World& world,
                                           const PodLife& life, const std::string& node) {
  std::erase_if(granted, [&](std::uint32_t index) {
    const auto has_it = [&](const PodLife& it) {
      return text::Contains(text::Split(ValueOf(it.pod.annotations, names::kGpuIndexes)),
                            std::to_string(index));
    };
    return !has_it(life) || std::ranges::any_of(world.kubernetes.pods, [&](const auto& entry) {
      const PodLife& other = *entry.second;
      return other.running && other.job == life.job && other.pod.node_name == node && has_it(other);
    });
  });
  return granted;
}

}  // namespace

// A suspended job's GPUs, say, go to the next job at once. Whether Berth then stops the pod in time
// is judged by the node.
bool SlurmTookItsNodeUnasked(const PodLife& life) {
  return !life.job->held.contains(life.pod.node_name) && life.job->freed_unheld;
}

void CheckNoDeviceHasTwoHolders(const World& world) {
  std::map<DeviceId, const PodLife*> holders;
  for (const auto& [uid, life] : world.kubernetes.pods) {
    if (!life->running || life->devices.empty()) continue;
    CheckAgainstNativeJobs(world, *life);
    // Then nothing in Slurm or in Kubernetes tells of the pod.
    if ((life->out_of_sight && SlurmTookItsNodeUnasked(*life)) || HasLeftNoTrace(*life)) continue;
    for (const auto& [device, claim] : life->devices) {
      const PodLife& first = *holders.emplace(device, life.get()).first->second;
      const bool shares = device.driver == kChannelClass && first.devices.at(device) == claim;
      if (&first != life.get() && !shares) throw TwoHolders(device, *life, first.pod.uid.value);
    }
  }
}

void CheckDevicesAtBinding(const World& world, const PodLife& life, const std::string& node) {
  const Pod& pod = life.pod;
  const auto broken = [&](std::string_view why) {
    return BrokenPromise(1, fmt::format("{} is bound to {} {}", pod.uid.value, node, why));
  };
  std::set<DeviceId> claimed;
  for (const ResourceClaim* claim : world.dra.ClaimsOf(pod)) {
    if (!claim || !claim->allocation || !claim->IsReservedFor(pod.uid)) {
      throw broken("with a claim that is not reserved for it");
    }
    for (const auto& [request, device] : claim->allocation->devices) {
      if (device.pool != node) throw broken("with a device of " + device.pool);
      if (device.driver == kGpuClass) claimed.insert(device);
    }
  }
  // A member of a gang may need fewer than its job has.
  const auto asked = AmountOf(pod.requests, kNvidiaGpu).RoundedUp() +
                     std::ranges::count(pod.resource_claims, kGpuClass, &PodClaim::name);
  std::vector<std::uint32_t> indexes = life.job->gpus.at(node);
  if (SharesNodes(*life.job) || IsPieceOfPool(*life.job) || IsInside(life)) {
    indexes = OwnIndexesAmong(indexes, world, life, node);
    if (std::ssize(indexes) != asked) throw broken("with GPUs that are not its own");
  }
  if (asked > 0) indexes.resize(asked);
  std::set<DeviceId> granted;
  for (int i = 0; i < asked; ++i) granted.insert(GpuAt(node, indexes[i]));
  if (world.site.dra && claimed != granted) throw broken("with other GPUs than its job's");
  if (ValueOf(pod.annotations, names::kGpuIndexes) != fmt::format("{}", fmt::join(indexes, ","))) {
    throw broken("with other indexes than its job's");
  }
}

void CheckClaimWrite(const World& world, const ResourceClaim& after) {
  if (after.allocation && (after.reserved_for.empty() || after.finalizers.empty())) {
    throw BrokenPromise(3, fmt::format("claim {} has devices that nobody would free", after.name));
  }
  for (const auto& [uid, life] : world.kubernetes.pods) {
    // A pod whose job is gone has to go, and a write for it may have been sent before it was bound.
    if (!life->exists || life->pod.Finished() || life->came_too_late) continue;
    for (const auto& [device, claim] : life->devices) {
      // Kubernetes itself takes a claim from a pod that seems to have finished.
      if (claim != after.name || after.IsReservedFor(uid) ||
          !world.dra.claims.at(claim).IsReservedFor(uid))
        continue;
      throw BrokenPromise(
          4, fmt::format("Berth takes claim {} from {}, which is bound", claim, uid.value));
    }
  }
}

}  // namespace berth::sim
