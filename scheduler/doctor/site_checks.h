#pragma once

#include "scheduler/doctor/checks.h"

namespace berth::doctor {

// What the site's slurm.conf and limits do to pods.
std::vector<Finding> ExamineSite(const Config& config, const Facts& facts);

}  // namespace berth::doctor
