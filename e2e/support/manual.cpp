#include "e2e/support/manual.h"

#include <optional>

#include "e2e/support/process.h"

namespace berth::e2e {

std::string CodeIn(const std::string& page, const std::string& language,
                   const std::string& heading) {
  std::string code;
  std::optional<std::string> open_block;
  bool in_section = heading.empty();
  bool is_excused = false;
  for (const std::string& line : Split(ReadFile(page), '\n')) {
    const std::size_t indent = line.find_first_not_of(' ');  // In a list.
    if (indent != std::string::npos && line.substr(indent).starts_with("```")) {
      if (open_block) is_excused = false;
      open_block = open_block ? std::nullopt : std::optional(line.substr(indent + 3));
    } else if (open_block) {
      if (in_section && !is_excused && *open_block == language) code += line + "\n";
    } else if (line.starts_with("<!-- Not run: ")) {
      is_excused = true;
    } else if (line.starts_with('#') && !heading.empty()) {
      in_section = line.ends_with("# " + heading);
    }
  }
  if (code.empty()) throw Failure(page + " has no " + language + " block under '" + heading + "'");
  return code;
}

}  // namespace berth::e2e
