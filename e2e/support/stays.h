#pragma once

#include "e2e/support/cluster.h"
#include "e2e/support/kubernetes.h"

// When processes were alive, by their own timestamps: what Berth's promises are judged by from
// outside. Each Find function returns its findings, as sentences.
namespace berth::e2e {

struct Stay {
  std::string name;
  std::string node;
  int millicpus = 0;
  double first = 0;  // Seconds since the machine started.
  double last = 0;
  std::string job;
};

// For a batch job: ignores SIGTERM, and notes in `file` five times a second that it is alive.
std::string PulseScript(const std::string& file, int millicpus, int seconds);
// The same for a pod, which then requests that much.
Pod Pulsing(Pod pod, const std::string& file, int millicpus, int seconds);

// One for each file of the folder.
std::vector<Stay> ReadStays(const std::string& folder);

// Moments at which a node's processes had been promised more CPUs than it has.
Words FindOverlaps(const std::vector<Stay>& stays, int node_cpus);

// Moments at which a job's pods had been promised more CPUs than sacct says it was granted.
Words FindOverfullJobs(const std::vector<Stay>& stays, const std::vector<Record>& jobs);

}  // namespace berth::e2e
