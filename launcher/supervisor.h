#pragma once

#include <string>
#include <vector>

#include "launcher/chooser.h"

namespace berth::launcher {

struct Task {
  std::vector<std::string> words;  // The first names a program of each build.
  bool follows = true;             // Whether to start it again when the choice changes.
  // Set for sackd, which must be up before the controller can be asked. It has the socket, and gets
  // the file `ready` once the first choice is made.
  std::filesystem::path sackd_folder;
  Duration ask_every{};
};

// Runs the task with the chosen build until it ends or this process is told to stop. Ends the
// process with the task's status, since a question to the controller cannot be called off.
[[noreturn]] void Supervise(const Task& task, Chooser& chooser);

}  // namespace berth::launcher
