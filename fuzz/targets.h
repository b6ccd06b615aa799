#pragma once

#include <string_view>

// Each takes any bytes, throws std::logic_error when a property breaks, and returns whether the
// input was accepted.
namespace berth {

bool FuzzAdmission(std::string_view review);
bool FuzzAnnotations(std::string_view lines);  // KEY=VALUE; after a line "--", those of the Job.
bool FuzzConfig(std::string_view yaml);
bool FuzzNri(std::string_view from_runtime);
bool FuzzQuantity(std::string_view quantity);
bool FuzzSelector(std::string_view cel);

}  // namespace berth
