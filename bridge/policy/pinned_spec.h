#pragma once

#include "bridge/policy/config_fields.h"
#include "bridge/policy/resolve.h"

// The parts of a pod's spec that a profile pins, and that decide where and how it runs.
namespace berth {

// Reads a pod's `affinity` as Kubernetes spells it, and keeps it as JSON.
fields::Codec AffinityField(std::string& json_text);

// Only the webhook can write these on a pod, so the scheduler refuses a pod that lacks them.
void CheckPinnedSpec(const Profile& profile, const Pod& pod, Findings& findings);

}  // namespace berth
