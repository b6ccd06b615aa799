#include "e2e/support/stays.h"

#include <filesystem>

namespace berth::e2e {
namespace {

// Adds a finding for each arrival that took the stays in its `place` beyond that place's CPUs.
Words FindExcess(const std::vector<Stay>& stays, std::string Stay::* place,
                 const std::function<int(const Stay&)>& cpus_of_place) {
  Words findings;
  for (const Stay& arrival : stays) {
    int millicpus = 0;
    std::string names;
    for (const Stay& other : stays) {
      if (other.*place != arrival.*place || other.first > arrival.first ||
          other.last < arrival.first) {
        continue;
      }
      millicpus += other.millicpus;
      names += " " + other.name;
    }
    if (millicpus <= 1000 * cpus_of_place(arrival)) continue;
    findings.push_back(arrival.*place + " at " + std::to_string(arrival.first) + " ran" + names);
  }
  return findings;
}

}  // namespace

std::string PulseScript(const std::string& file, int millicpus, int seconds) {
  return "trap '' TERM; for _ in $(seq " + std::to_string(seconds * 5) +
         "); do read now _ </proc/uptime; echo $SLURMD_NODENAME " + std::to_string(millicpus) +
         " $now $SLURM_JOB_ID >>" + file + "; sleep 0.2; done";
}

Pod Pulsing(Pod pod, const std::string& file, int millicpus, int seconds) {
  return pod.Request("cpu", std::to_string(millicpus) + "m")
      .MountSharedFolder()
      .Set("/spec/containers/0/env", R"([
          {"name": "SLURMD_NODENAME", "valueFrom": {"fieldRef": {"fieldPath": "spec.nodeName"}}},
          {"name": "SLURM_JOB_ID", "valueFrom": {"fieldRef": {
            "fieldPath": "metadata.annotations['sunk.coreweave.com/slurm-job-id']"}}}])")
      .Script(PulseScript(file, millicpus, seconds));
}

std::vector<Stay> ReadStays(const std::string& folder) {
  std::vector<Stay> stays;
  for (const auto& file : std::filesystem::directory_iterator(folder)) {
    Stay stay{.name = file.path().filename()};
    for (const std::string& line : Split(ReadFile(file.path()), '\n')) {
      const Words fields = Split(line, ' ');
      if (fields.size() < 4) continue;
      stay.node = fields[0];
      stay.millicpus = std::stoi(fields[1]);
      stay.last = std::stod(fields[2]);
      stay.job = fields[3];
      if (stay.first == 0) stay.first = stay.last;
    }
    if (stay.millicpus > 0) stays.push_back(stay);
  }
  return stays;
}

Words FindOverlaps(const std::vector<Stay>& stays, int node_cpus) {
  return FindExcess(stays, &Stay::node, [&](const Stay&) { return node_cpus; });
}

Words FindOverfullJobs(const std::vector<Stay>& stays, const std::vector<Record>& jobs) {
  std::map<std::string, int> granted;
  for (const Record& job : jobs) granted[job["JobID"]] = std::stoi(job["AllocCPUS"]);
  return FindExcess(stays, &Stay::job, [&](const Stay& stay) { return granted[stay.job]; });
}

}  // namespace berth::e2e
