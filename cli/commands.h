#pragma once

#include <stop_token>
#include <string>
#include <vector>

#include "cli/sandbox.h"
#include "cli/session.h"

// Each returns the exit status, or what went wrong.
namespace berth::cli {

// Of the commands that only report. Each takes those that make sense for it.
struct ReportFlags {
  bool json = false;
  bool all_namespaces = false;
  std::string selector;
  bool watch = false;
  std::vector<std::string> by{"namespace", "user", "account"};
  std::string subject;  // A pod's name, or a job's id.
};

// Of the pods that the flags choose.
std::string PodsPath(const Session& session, const ReportFlags& flags);
// The API server does not say which flag a bad selector came from.
std::string DescribeListFailure(const ReportFlags& flags, const std::string& problem);

[[nodiscard]] Result<int> Queue(const Session& session, const ReportFlags& flags);
[[nodiscard]] Result<int> Why(const Session& session, const ReportFlags& flags);
[[nodiscard]] Result<int> Partitions(const Session& session, const ReportFlags& flags);
[[nodiscard]] Result<int> Usage(const Session& session, const ReportFlags& flags);
// Cleans up however it ends, also when it is told to stop.
[[nodiscard]] Result<int> Run(const Session& session, const SandboxFlags& flags,
                              const std::stop_token& stop);

}  // namespace berth::cli
