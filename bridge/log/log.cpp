#include "bridge/log/log.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <array>
#include <nlohmann/json.hpp>

namespace berth {
namespace {

spdlog::level::level_enum SpdlogLevel(LogLevel level) {
  constexpr std::array kLevels = {spdlog::level::debug, spdlog::level::info, spdlog::level::warn,
                                  spdlog::level::err};
  return kLevels.at(static_cast<std::size_t>(level));
}

// Taken at start-up: Slurm's adapter later points `stderr` at a stream that comes back here.
FILE* const kStandardError = stderr;

// Never destroyed: other threads may still log while the process exits.
spdlog::logger& Logger() {
  static spdlog::logger* const logger = [] {
    using Sink = spdlog::sinks::stdout_sink_base<spdlog::details::console_mutex>;
    auto* made = new spdlog::logger("berth", std::make_shared<Sink>(kStandardError));
    made->set_pattern(R"({"time":"%Y-%m-%dT%H:%M:%S.%fZ","level":"%l",%v})",
                      spdlog::pattern_time_type::utc);
    return made;
  }();
  return *logger;
}

std::string Quoted(std::string_view text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

}  // namespace

void Log(LogLevel level, std::string_view message, const LogFields& fields) {
  if (!Logger().should_log(SpdlogLevel(level))) return;
  std::string line = "\"msg\":" + Quoted(message);
  for (const auto& [name, value] : fields) line += "," + Quoted(name) + ":" + Quoted(value);
  Logger().log(SpdlogLevel(level), spdlog::string_view_t(line));
}

void SetLogLevel(LogLevel lowest) { Logger().set_level(SpdlogLevel(lowest)); }

}  // namespace berth
