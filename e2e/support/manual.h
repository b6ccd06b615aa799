#pragma once

// The manual's commands, so that tests run what readers copy.

#include <string>

namespace berth::e2e {

// The page's blocks of `language`, joined. With a heading, only those from it to the next heading.
// Throws if there are none. It leaves out a block that follows a line "<!-- Not run: WHY -->".
std::string CodeIn(const std::string& page, const std::string& language,
                   const std::string& heading = "");

}  // namespace berth::e2e
