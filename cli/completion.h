#pragma once

#include <string>
#include <vector>

namespace CLI {
class App;
}

namespace berth::cli {

// Speaks kubectl's protocol: one choice a line, then a directive. `words` end with the one being
// typed.
int Complete(const CLI::App& app, std::vector<std::string> words);

}  // namespace berth::cli
