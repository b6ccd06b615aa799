#pragma once

#include <string>

#include "bridge/model/slurm_result.h"

namespace berth::slurm {

// What one of libslurm's error numbers means for the caller. `words` came with it.
SlurmError DecodeError(int error, const std::string& words = "");
// Whether the call may have reached the controller and its answer been lost, or neither.
bool IsLostCall(int error);

}  // namespace berth::slurm
