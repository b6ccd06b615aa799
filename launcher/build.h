#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "bridge/threads/program.h"
#include "launcher/client_conf.h"

namespace berth::launcher {

// A folder that is named after a release of Slurm, with `berth-scheduler` and `sackd` for it. Its
// `lib` has that release's libraries and plugins, unless they are the system's own.
struct Build {
  std::filesystem::path folder;

  std::string Release() const { return folder.filename(); }
  bool operator==(const Build&) const = default;
};

// Newest first.
[[nodiscard]] Result<std::vector<Build>> FindBuilds(const std::filesystem::path& folder);

// One of a build's programs, with a slurm.conf in memory that lasts as long as this does.
class Invocation {
 public:
  Invocation(const Build& build, ClientConf conf, std::vector<std::string> words);
  Invocation(const Invocation&) = delete;
  ~Invocation();

  const Command& command() const { return command_; }

 private:
  int conf_file_;
  Command command_;
};

// What a controller says of itself.
struct Answer {
  std::string release;  // Such as 25.11.
  ClientConf conf;
};

// Blocks for as long as libslurm tries.
[[nodiscard]] Result<Answer> AskController(const Build& build, const ClientConf& conf);

}  // namespace berth::launcher
