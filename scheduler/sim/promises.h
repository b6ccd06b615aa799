#pragma once

#include "scheduler/sim/world.h"

// Berth's promises, as docs/develop/architecture.md numbers them, judged by what is true in the
// world and never by what Berth believes. Each function throws BrokenPromise.
namespace berth::sim {

void CheckAfterStep(const World& world);

// Each of these is called just before the write takes effect.
void CheckBinding(const World& world, const PodLife& life, const std::string& node);
void CheckEviction(const World& world, const PodLife& life, const JobPtr& named);
void CheckEnding(const World& world, const SlurmJob& job);
void CheckResume(const SlurmNode& node);

// For a time when nothing has gone wrong for a while.
void CheckWaitingPodsSayWhy(const World& world);

// What has yet to be cleaned up once every pod is gone; empty if nothing.
std::string Leftovers(const World& world);

}  // namespace berth::sim
