#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace berth {

enum class LogLevel { kDebug, kInfo, kWarning, kError };

using LogFields = std::vector<std::pair<std::string_view, std::string>>;

// Writes one JSON line to standard error: time, level, msg and the fields, all escaped.
void Log(LogLevel level, std::string_view message, const LogFields& fields = {});
void SetLogLevel(LogLevel lowest);

}  // namespace berth
