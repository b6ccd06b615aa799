#include "bridge/policy/reloader.h"

namespace berth {

Result<Config> ConfigReloader::Load() {
  reported_ = latest_ = ReadConfigFiles(paths_);
  return reported_.and_then(ParseConfig);
}

std::optional<Result<Config>> ConfigReloader::Poll() {
  const auto previous = std::exchange(latest_, ReadConfigFiles(paths_));
  if (latest_ != previous || latest_ == reported_) return std::nullopt;
  reported_ = latest_;
  for (const ConfigFile& file : reported_.value_or(std::vector<ConfigFile>())) {
    if (file.content.empty()) return Fail(file.path + ": now empty; if that is meant, write {}");
  }
  return reported_.and_then(ParseConfig);
}

}  // namespace berth
