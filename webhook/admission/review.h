#pragma once

#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <vector>

#include "bridge/model/node.h"
#include "bridge/policy/plan.h"

// Admission decisions. Nothing here does I/O.
namespace berth::admission {

// What the scheduler publishes.
struct SchedulerStatus {
  std::optional<Seconds> kill_wait;
  std::string default_partition;
  std::vector<std::string> names;
  std::optional<SiteSizes> sizes;
};

SchedulerStatus ReadSchedulerStatus(const StringMap& data);

struct ReviewFacts {
  const Config& config;
  const SchedulerStatus& scheduler;
  const Namespace& ns;
  // Their annotations can change what a pod's limits must be. Nearest first.
  std::function<std::vector<PodOwner>(const Pod&)> read_owners;
  // The name service. Only runAsSlurmUser needs it.
  decltype(Surroundings::look_up) look_up;
};

enum class Phase { kMutate, kValidate };

struct Answer {
  std::string body;     // An AdmissionReview.
  std::string refusal;  // Empty when the request is allowed.
  bool patched = false;
};

// The `request` of an admission.k8s.io/v1 AdmissionReview.
[[nodiscard]] Result<nlohmann::json> ParseRequest(std::string_view body);

// Fails only for an object that no API server would send.
[[nodiscard]] Result<Answer> Review(Phase phase, const nlohmann::json& request,
                                    const ReviewFacts& context);

}  // namespace berth::admission
