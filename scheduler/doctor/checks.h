#pragma once

#include <string>
#include <vector>

#include "scheduler/doctor/facts.h"

namespace berth::doctor {

enum class Verdict { kOk, kWarning, kFailure, kUnchecked };

struct Finding {
  Verdict verdict = Verdict::kOk;
  std::string detail;
  std::string fix;
  std::string check;
};

// One finding for each check, in the order in which to mend them. Pure.
std::vector<Finding> Examine(const Config& config, const Facts& facts);

}  // namespace berth::doctor
