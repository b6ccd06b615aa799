#pragma once

#include <optional>
#include <string>
#include <vector>

#include "bridge/policy/config.h"

namespace berth {

// Follows the configuration files of a running program.
class ConfigReloader {
 public:
  explicit ConfigReloader(std::vector<std::string> paths) : paths_(std::move(paths)) {}

  [[nodiscard]] Result<Config> Load();
  // Call it about twice a second. It reports each change once, and only after two calls have seen
  // the same bytes: a file that is half written is often valid, and allows everything.
  [[nodiscard]] std::optional<Result<Config>> Poll();

 private:
  std::vector<std::string> paths_;
  Result<std::vector<ConfigFile>> reported_;
  Result<std::vector<ConfigFile>> latest_;
};

}  // namespace berth
