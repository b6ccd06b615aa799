#pragma once

#include <stop_token>
#include <string>
#include <vector>

#include "cli/sandbox.h"
#include "cli/session.h"

// Each returns the exit status, or what went wrong.
namespace berth::cli {

struct QueueFlags {
  bool all_namespaces = false;
  bool watch = false;
  std::string output = "table";
};

[[nodiscard]] Result<int> Queue(const Session& session, const QueueFlags& flags);
[[nodiscard]] Result<int> Why(const Session& session, std::string pod);
// Cleans up however it ends, also when it is told to stop.
[[nodiscard]] Result<int> Run(const Session& session, const SandboxFlags& flags,
                              const std::stop_token& stop);

// The names of the namespace's pods, or of the namespaces, for completion.
std::vector<std::string> NamesAt(const Session& session, const std::string& path);

}  // namespace berth::cli
