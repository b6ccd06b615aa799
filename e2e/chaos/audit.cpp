#include "e2e/chaos/audit.h"

#include <algorithm>

namespace berth::e2e {
namespace {

// All pieces of a pool have one name, and differ in their mark.
std::string WhatItServes(const Record& job) {
  if (!job["JobName"].ends_with("/pool")) return job["JobName"];
  for (const std::string& field : Split(job["Comment"], ' ')) {
    if (field.starts_with("key=")) return field;
  }
  throw Failure("job " + job["JobID"] + " has no key in its comment: " + job["Comment"]);
}

}  // namespace

Words FindDuplicates(const std::vector<Record>& jobs) {
  Words findings;
  std::map<std::string, Record> latest;
  for (const Record& job : jobs) {
    const auto earlier = latest.find(WhatItServes(job));
    if (earlier != latest.end() && job["Submit"] < earlier->second["End"]) {
      findings.push_back(job["JobName"] + " had jobs " + earlier->second["JobID"] + " and " +
                         job["JobID"]);
    }
    latest[WhatItServes(job)] = job;
  }
  return findings;
}

Words FindWrongDeletions(const std::vector<Missing>& missing, const std::vector<Record>& jobs,
                         const std::set<std::string>& cancelled_jobs) {
  Words findings;
  for (const Missing& pod : missing) {
    const bool ended_by_slurm = std::any_of(jobs.begin(), jobs.end(), [&](const Record& job) {
      return (job["JobName"] == pod.name || job["JobID"] == pod.pool_job) &&
             (job["State"] == "PREEMPTED" || job["State"] == "NODE_FAIL" ||
              cancelled_jobs.contains(job["JobID"]));
    });
    if (!ended_by_slurm)
      findings.push_back(pod.name + " was deleted, but Slurm did not end its job");
  }
  return findings;
}

}  // namespace berth::e2e
