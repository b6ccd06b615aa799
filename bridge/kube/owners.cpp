#include "bridge/kube/owners.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "bridge/kube/codec.h"

namespace berth::kube {
namespace {

constexpr int kNotFound = 404;

// Anybody can write an owner reference, so no part of it may lead elsewhere.
std::string SegmentOf(std::string_view text) {
  return text.find_first_not_of('.') == text.npos ? "-" : Escape(text);
}

std::string PathOfApi(std::string_view version) {
  const std::size_t slash = version.find('/');
  const std::string group =
      slash == version.npos ? "api" : "apis/" + SegmentOf(version.substr(0, slash));
  return fmt::format("/{}/{}", group, SegmentOf(version.substr(slash + 1)));
}

// Empty if the API has no such kind in a namespace.
std::string FindResource(const std::string& discovery, const std::string& kind) {
  const nlohmann::json api = ParseJson(discovery).value_or(nullptr);
  for (const nlohmann::json& resource : ItemsOf(Field(api, "resources"))) {
    std::string name = TextOf(Field(resource, "name"));
    const bool is_subresource = name.find('/') != name.npos;
    if (TextOf(Field(resource, "kind")) == kind && !is_subresource &&
        Field(resource, "namespaced") == true)
      return name;
  }
  return "";
}

}  // namespace

Response OwnerReader::Read(std::string_view ns, const OwnerReference& owner) {
  const std::string api = PathOfApi(owner.api_version);
  std::unique_lock lock(mutex_);
  const auto known = resources_.find({api, owner.kind});
  std::string resource = known == resources_.end() ? "" : known->second;
  lock.unlock();
  if (resource.empty()) {
    Response discovery = send_({.path = api});
    if (!discovery.Ok()) return discovery;
    resource = FindResource(discovery.body, owner.kind);
    if (resource.empty()) return {kNotFound, "the API server has no such kind"};
    const std::lock_guard storing(mutex_);
    resources_[{api, owner.kind}] = resource;
  }
  return send_({.path = fmt::format("{}/namespaces/{}/{}/{}", api, SegmentOf(ns),
                                    SegmentOf(resource), SegmentOf(owner.name))});
}

}  // namespace berth::kube
