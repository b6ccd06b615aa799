#include "e2e/chaos/audit.h"

#include <algorithm>
#include <filesystem>

namespace berth::e2e {

std::vector<Stay> ReadStays(const std::string& folder) {
  std::vector<Stay> stays;
  for (const auto& file : std::filesystem::directory_iterator(folder)) {
    Stay stay{.name = file.path().filename()};
    for (const std::string& line : Split(ReadFile(file.path()), '\n')) {
      const Words fields = Split(line, ' ');
      if (fields.size() < 3) continue;
      stay.node = fields[0];
      stay.cpus = std::stoi(fields[1]);
      stay.last = std::stod(fields[2]);
      if (stay.first == 0) stay.first = stay.last;
    }
    if (stay.cpus > 0) stays.push_back(stay);
  }
  return stays;
}

Words FindOverlaps(const std::vector<Stay>& stays, int node_cpus) {
  Words findings;
  for (const Stay& arrival : stays) {
    int cpus = 0;
    std::string names;
    for (const Stay& other : stays) {
      if (other.node != arrival.node || other.first > arrival.first || other.last < arrival.first) {
        continue;
      }
      cpus += other.cpus;
      names += " " + other.name;
    }
    if (cpus <= node_cpus) continue;
    findings.push_back(arrival.node + " at " + std::to_string(arrival.first) + " ran" + names);
  }
  return findings;
}

Words FindDuplicates(const std::vector<Record>& jobs) {
  Words findings;
  std::map<std::string, Record> latest;
  for (const Record& job : jobs) {
    const auto earlier = latest.find(job["JobName"]);
    if (earlier != latest.end() && job["Submit"] < earlier->second["End"]) {
      findings.push_back(job["JobName"] + " had jobs " + earlier->second["JobID"] + " and " +
                         job["JobID"]);
    }
    latest[job["JobName"]] = job;
  }
  return findings;
}

Words FindWrongDeletions(const Words& missing, const std::vector<Record>& jobs,
                         const std::set<std::string>& cancelled_jobs) {
  Words findings;
  for (const std::string& pod : missing) {
    const bool ended_by_slurm = std::any_of(jobs.begin(), jobs.end(), [&](const Record& job) {
      return job["JobName"] == pod && (job["State"] == "PREEMPTED" || job["State"] == "NODE_FAIL" ||
                                       cancelled_jobs.contains(job["JobID"]));
    });
    if (!ended_by_slurm) findings.push_back(pod + " was deleted, but Slurm did not end its job");
  }
  return findings;
}

}  // namespace berth::e2e
