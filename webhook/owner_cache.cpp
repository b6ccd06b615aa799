#include "webhook/owner_cache.h"

#include <nlohmann/json.hpp>

#include "bridge/kube/codec.h"

namespace berth {
namespace {

constexpr Seconds kKeepOwners{1};

}  // namespace

OwnerCache::Entry OwnerCache::Read(const OwnerName& name, const std::string& uid) {
  std::unique_lock lock(mutex_);
  if (const auto now = std::chrono::steady_clock::now(); now > emptied_at_ + kKeepOwners) {
    known_.clear();
    emptied_at_ = now;
  }
  if (const auto found = known_.find({name, uid}); found != known_.end()) return found->second;
  lock.unlock();
  const kube::Response response = reader_.Read(name.ns, {name.api_version, name.kind, name.name});
  const nlohmann::json object =
      kube::ParseJson(response.Ok() ? response.body : "{}").value_or(nullptr);
  const nlohmann::json& metadata = kube::Field(object, "metadata");
  lock.lock();
  return known_[{name, uid}] = {kube::AnnotationsOf(metadata), kube::ControllerOf(metadata)};
}

std::vector<PodOwner> OwnerCache::LineageOf(const std::string& ns, const Pod& pod) {
  std::vector<PodOwner> owners;
  VisitOwners(pod, [&](OwnerName name, const std::string& uid) {
    name.ns = ns;  // A pod that is being created need not say its own.
    Entry entry = Read(name, uid);
    owners.push_back({name.kind, std::move(entry.annotations)});
    return entry.controller;
  });
  return owners;
}

}  // namespace berth
