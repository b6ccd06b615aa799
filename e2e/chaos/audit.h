#pragma once

#include <map>
#include <set>

#include "e2e/support/cluster.h"
#include "e2e/support/kubernetes.h"

// Judges a run from outside Berth. Each function returns its findings, as sentences.
namespace berth::e2e {

// When a pod's or a batch job's process was alive, by its own timestamps.
struct Stay {
  std::string name;
  std::string node;
  int cpus = 0;
  double first = 0;
  double last = 0;
};

// Each file of the folder has lines of "NODE CPUS UPTIME".
std::vector<Stay> ReadStays(const std::string& folder);

// Moments at which a node's processes had been promised more CPUs than it has.
Words FindOverlaps(const std::vector<Stay>& stays, int node_cpus);

// Pods that had two placeholders at once, by sacct. No two pods may have had one name.
Words FindDuplicates(const std::vector<Record>& jobs);

// `missing` are the pods, as NAMESPACE/NAME, that are gone although nobody asked for that.
Words FindWrongDeletions(const Words& missing, const std::vector<Record>& jobs,
                         const std::set<std::string>& cancelled_jobs);

}  // namespace berth::e2e
