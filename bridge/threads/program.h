#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "bridge/model/result.h"
#include "bridge/model/selector.h"
#include "bridge/model/time.h"

// Running other programs. An error completes a sentence that begins with the program's name.
namespace berth {

struct Command {
  std::vector<std::string> words;  // The first is looked up on the PATH.
  StringMap variables;             // Added to this process's own.
  bool reads_input = false;
  std::string install_hint;  // For when the program is missing.
};

// The program writes where this process does.
[[nodiscard]] Result<pid_t> StartProgram(const Command& command);

enum class Streams { kOutput, kOutputAndErrors };

// What the program printed, if it succeeded within `limit`. With kOutputAndErrors, the error of
// one that failed ends with that too.
[[nodiscard]] Result<std::string> OutputOf(const Command& command, Seconds limit,
                                           Streams streams = Streams::kOutput);

}  // namespace berth
