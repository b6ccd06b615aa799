#pragma once

#include <string>

#include "bridge/model/result.h"

namespace berth {

// Reads a small file whole: a token, a certificate, a kubeconfig. Refuses more than 16 MiB.
[[nodiscard]] Result<std::string> ReadSmallFile(const std::string& path);

}  // namespace berth
