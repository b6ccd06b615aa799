#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "bridge/model/result.h"

namespace berth {

// Expands a Slurm host list, such as "gpu[01-03,7],login", in order. It does without libslurm
// because the webhook does. A list of more than `most` names is refused.
[[nodiscard]] Result<std::vector<std::string>> ExpandHostList(std::string_view list,
                                                              std::size_t most = 100'000);

// The reverse, in the same order: gpu01, gpu02 and login give "gpu[01-02],login".
std::string FormatHostList(const std::vector<std::string>& names);

}  // namespace berth
