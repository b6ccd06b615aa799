#pragma once

#include "scheduler/doctor/checks.h"

// Whether this build suits the controller. Both need its settings.
namespace berth::doctor {

Finding ExamineVersion(const Facts& facts);
Finding ExamineFeatures(const Facts& facts);

}  // namespace berth::doctor
