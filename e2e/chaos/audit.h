#pragma once

#include <map>
#include <set>

#include "e2e/support/stays.h"

// Judges a run from outside Berth. Each function returns its findings, as sentences.
namespace berth::e2e {

// Pods or pieces of pools that had two placeholders at once, by sacct.
Words FindDuplicates(const std::vector<Record>& jobs);

// A pod that is gone although nobody asked for that.
struct Missing {
  std::string name;  // NAMESPACE/NAME
  std::string pool_job;
};

Words FindWrongDeletions(const std::vector<Missing>& missing, const std::vector<Record>& jobs,
                         const std::set<std::string>& cancelled_jobs);

}  // namespace berth::e2e
