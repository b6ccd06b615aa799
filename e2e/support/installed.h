#pragma once

#include <string>

#include "e2e/support/fixture.h"

namespace berth::e2e {

class InstalledTest : public ClusterTest {
 protected:
  // An empty folder outside the checkout, removed after the test.
  std::string ScratchFolder();
  // Puts the programs and the guard under `prefix` in place of the cluster's own, and has them run
  // a pod from its creation to its line in sacct.
  void RunMainJobFrom(const std::string& prefix);
};

// Runs on this machine, not in the cluster, and throws unless it succeeds.
std::string RunHere(const Words& command);

}  // namespace berth::e2e
