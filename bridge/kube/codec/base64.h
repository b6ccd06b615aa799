#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace berth::kube {

std::string ToBase64(std::string_view bytes);
// Line breaks are allowed.
std::optional<std::string> FromBase64(std::string_view text);

}  // namespace berth::kube
