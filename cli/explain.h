#pragma once

#include <string>

#include "cli/pod_view.h"

namespace berth::cli {

// The cause of the pod's state, in plain words, safe for a terminal.
std::string Explain(const PodView& view);

}  // namespace berth::cli
