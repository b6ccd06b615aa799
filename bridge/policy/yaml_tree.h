#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "bridge/model/result.h"

namespace berth {

// YAML with its aliases and merge keys resolved. Scalars stay text, however they were quoted.
struct Yaml {
  enum class Kind { kNull, kScalar, kList, kMap };
  Kind kind = Kind::kNull;
  std::string text;
  std::vector<Yaml> children;
  std::string key;    // In the map that holds it.
  std::string place;  // FILE:LINE
  bool anchored = false;

  const Yaml* Find(std::string_view name) const;
};

[[nodiscard]] Result<Yaml> ParseYaml(const std::string& path, std::string content);
// Maps merge key by key; anything else replaces what was there.
void MergeYaml(Yaml& base, Yaml over);
std::string FormatYaml(const Yaml& tree);

}  // namespace berth
