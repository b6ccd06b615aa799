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

// For a check that cannot be made until those have passed.
Finding Needs(std::string_view checks);
std::string FirstFew(std::vector<std::string> items, std::string_view separator = "; ");

// One finding for each check, in the order in which to mend them. Pure.
std::vector<Finding> Examine(const Config& config, const Facts& facts);

}  // namespace berth::doctor
