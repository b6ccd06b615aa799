#pragma once

#include <gmock/gmock.h>

#include "e2e/support/fixture.h"

namespace berth::e2e {

class ConfinementTest : public ClusterTest {
 protected:
  // All nodes share the machine's CPUs, so pods and jobs that are compared go to the same one.
  static Pod OnN1(const std::string& name) { return Pod(name).Sunk("required-nodes", "n1"); }

  std::string RunIn(const std::string& pod, const std::string& script) const {
    return Kubectl({"exec", pod, "--container", "main", "--", "sh", "-c", script});
  }
  // In microseconds of each 100,000, under either version of cgroups.
  std::string QuotaOf(const std::string& pod) const {
    return RunIn(pod, "cd /sys/fs/cgroup; cat cpu.max cpu/cpu.cfs_quota_us 2>&- | cut -d' ' -f1");
  }
};

}  // namespace berth::e2e
