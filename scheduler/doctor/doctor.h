#pragma once

#include "bridge/kube/client.h"
#include "bridge/policy/config.h"
#include "bridge/slurm/slurm.h"

namespace berth {

struct DoctorOptions {
  bool strict = false;     // Warnings fail too.
  std::string user = "0";  // A uid or a name, as whom to try a placeholder.
};

// Prints what each check found, with the fix, and returns the exit status. Changes nothing.
int RunDoctor(const Config& config, kube::Client& client, slurm::Slurm& slurm,
              const DoctorOptions& options);

// Returns 0 once the installation has no placeholder left. With `evict` it cancels them, so that
// the running scheduler evicts their pods; without, it only waits for those that are ending anyway.
int RunVacate(const std::string& installation, slurm::Slurm& slurm, bool evict);

}  // namespace berth
