#pragma once

#include "scheduler/sim/world.h"

// What promises 1 to 3 mean for GPUs and other devices. Each function throws BrokenPromise.
namespace berth::sim {

bool SlurmTookItsNodeUnasked(const PodLife& life);

// The holders of a device are the running pods that were bound with it, and the native jobs that
// have its index.
void CheckNoDeviceHasTwoHolders(const World& world);

// Each of these is called just before the write takes effect.
void CheckDevicesAtBinding(const World& world, const PodLife& life, const std::string& node);
void CheckClaimWrite(const World& world, const ResourceClaim& after);

}  // namespace berth::sim
