#pragma once

#include "bench/fleet.h"

// The loads. Each returns its samples.
namespace berth::bench {

using Samples = std::vector<double>;

// Milliseconds from create to bound, one pod at a time.
Samples Latency(Fleet& fleet, std::size_t count);
// Pods a second, from the first create to the last binding.
Samples Burst(Fleet& fleet, std::size_t count);
// Milliseconds from create to bound, while `rate` pods a second start, and as many end.
Samples Churn(Fleet& fleet, std::size_t count, int rate);
// Makes pods, and waits for nothing.
Samples Backlog(Fleet& fleet, std::size_t count);

// These need kubelets, and the last two also Slurm's configuration and credentials.

// Milliseconds from create to bound, with the pod before having finished.
Samples Lone(Fleet& fleet, std::size_t count);
// Milliseconds from a pod's last container having stopped to Slurm having freed its node.
Samples Release(Fleet& fleet, std::size_t count);
// Milliseconds from cancelling a pod's job to its process reporting SIGTERM.
Samples Cancel(Fleet& fleet, kube::Client& client, std::size_t count);

}  // namespace berth::bench
