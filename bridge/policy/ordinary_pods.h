#pragma once

#include <string>
#include <vector>

#include "bridge/policy/plan.h"

namespace berth {

// The parameters of the MutatingAdmissionPolicy in charts/berth/files/ordinary-pods.yaml, which
// admits an ordinary pod just as the webhook would. Lists are plain text, since CEL reads no JSON.
// `site` is what the webhook knows, and `partitions` are those whose names are no secret.
StringMap RulesForOrdinaryPods(const Config& config, Surroundings site,
                               const std::vector<std::string>& partitions);

}  // namespace berth
