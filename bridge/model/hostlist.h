#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "bridge/model/result.h"

namespace berth {

// Expands a Slurm host list, such as "gpu[01-03,7],login", in order. It does without libslurm
// because the webhook does. A list of more than 100,000 names is refused.
[[nodiscard]] Result<std::vector<std::string>> ExpandHostList(std::string_view list);

}  // namespace berth
