#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "bridge/model/result.h"

// The few of NRI's protobuf messages, and of their fields, that the agent uses.
namespace berth::agent {

struct Call {
  std::string method;
  std::string_view payload;  // Within the request that it was decoded from.
};

struct Sandbox {
  std::string id;
  std::string uid;
  std::string ns;
  std::string mark;  // Its berth.slurm/placeholder annotation.
  std::string cgroup;
};

struct RuntimeContainer {
  std::string id;
  std::string sandbox;
  std::string name;
  bool has_stopped = false;
};

// What Synchronize, CreateContainer and UpdateContainer each tell.
struct Report {
  std::vector<Sandbox> sandboxes;
  std::vector<RuntimeContainer> containers;
  bool has_more = false;  // Only of Synchronize.
};

inline constexpr std::int64_t kQuotaPeriodMicroseconds = 100'000;

// What one container is held to.
struct CpuSettings {
  std::string container;
  std::string cpus;  // Linux's numbers, as a list.
  std::optional<std::int64_t> quota_microseconds;
  bool operator==(const CpuSettings&) const = default;
};

[[nodiscard]] Result<Call> DecodeCall(std::string_view request);
// Fails with the callee's words, if it has any.
[[nodiscard]] Result<void> DecodeOutcome(std::string_view response);
[[nodiscard]] Result<Report> DecodeReport(std::string_view payload);

std::string EncodeRegistration(const std::string& plugin_name);
std::string EncodeResponse(const Result<std::string>& payload);

// The payloads of responses: to Configure; to CreateContainer; and to the other two.
std::string EncodeSubscription();
std::string EncodeAdjustment(const CpuSettings& settings);
std::string EncodeUpdates(const std::vector<CpuSettings>& updates, bool expects_more);

}  // namespace berth::agent
