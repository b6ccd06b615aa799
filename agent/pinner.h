#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "agent/messages.h"
#include "agent/topology.h"

namespace berth::agent {

struct PinnerOptions {
  std::string instance = "berth";
  std::vector<std::string> namespaces;  // Empty for all.
  // Only where Berth's admission policy keeps others from writing its mark.
  bool lets_pods_burst = false;
  std::filesystem::path cgroup_root = "/sys/fs/cgroup";
};

// Decides what a container is held to, from the mark that Berth's Binding wrote on its pod.
class Pinner {
 public:
  Pinner(PinnerOptions options, Topology topology)
      : options_(std::move(options)), topology_(std::move(topology)) {}

  const std::string& Instance() const { return options_.instance; }
  // Empty for a container that is to be left as it is.
  std::optional<CpuSettings> Pin(const Sandbox& sandbox, const RuntimeContainer& container) const;

 private:
  std::optional<Pinning> PinningOf(const Sandbox& sandbox) const;
  bool MakeRoomToBurst(const Sandbox& sandbox, std::size_t cpus) const;

  const PinnerOptions options_;
  const Topology topology_;
};

}  // namespace berth::agent
