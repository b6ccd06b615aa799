#include "bridge/kube/owners.h"

#include <fmt/format.h>

#include <cctype>

#include "bridge/kube/client.h"

namespace berth::kube {

std::string PathOfOwner(std::string_view ns, const OwnerReference& owner) {
  // Anybody can write an owner reference, so no part of it may lead elsewhere.
  const auto segment = [](std::string_view text) {
    return text.find_first_not_of('.') == text.npos ? "-" : Escape(text);
  };
  std::string resource;
  for (const unsigned char c : owner.kind) resource += static_cast<char>(std::tolower(c));
  if (resource.ends_with('y') && !resource.ends_with("ay")) {
    resource.replace(resource.size() - 1, 1, "ies");
  } else {
    resource += resource.ends_with('s') ? "es" : "s";
  }
  const std::string_view version = owner.api_version;
  const std::size_t slash = version.find('/');
  const std::string group =
      slash == version.npos ? "api" : "apis/" + segment(version.substr(0, slash));
  return fmt::format("/{}/{}/namespaces/{}/{}/{}", group, segment(version.substr(slash + 1)),
                     segment(ns), segment(resource), segment(owner.name));
}

}  // namespace berth::kube
