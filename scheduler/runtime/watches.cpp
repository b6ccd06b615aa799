#include "scheduler/runtime/watches.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>
#include <unordered_set>

#include "bridge/kube/codec.h"
#include "bridge/kube/watch.h"

namespace berth::runtime {

using nlohmann::json;

struct Watches::Collection {
  std::string path;
  std::function<std::string(const json&)> key_of;
  std::function<core::Event(const json&)> changed;
  // `last` is null when only a new list revealed the deletion.
  std::function<core::Event(const std::string& key, const json* last)> deleted;
  // Berth does without it, and says so, when it is forbidden or the server does not have it.
  bool optional = false;
};

namespace {

std::string Metadata(const json& object, const char* name) {
  return kube::TextOf(kube::Field(object, "metadata", name));
}

std::string UidOf(const json& object) { return Metadata(object, "uid"); }
std::string NameOf(const json& object) { return Metadata(object, "name"); }
std::string FullNameOf(const json& object) {
  return Metadata(object, "namespace") + "/" + NameOf(object);
}

PodPtr PodIn(const json& object) { return std::make_shared<const Pod>(kube::DecodePod(object)); }

template <typename Decode>
auto Setting(Decode decode) {
  return [=](const json& object) -> core::Event { return core::ObjectChanged{decode(object)}; };
}

auto Removing(core::ObjectDeleted::Kind kind) {
  return [=](const std::string& key, const json*) -> core::Event {
    return core::ObjectDeleted{kind, key};
  };
}

std::string Prefix(const std::string& ns) { return "/api/v1/namespaces/" + kube::Escape(ns); }

}  // namespace

Watches::Watches(const TermResources& resources, Deliver deliver)
    : resources_(resources), deliver_(std::move(deliver)) {
  using Kind = core::ObjectDeleted::Kind;
  std::vector<Collection> collections{
      {"/api/v1/nodes", NameOf, Setting(kube::DecodeNode), Removing(Kind::kNode)},
      {"/api/v1/namespaces", NameOf, Setting(kube::DecodeNamespace), Removing(Kind::kNamespace),
       true},
      {"/api/v1/persistentvolumes", NameOf, Setting(kube::DecodeVolume), Removing(Kind::kVolume),
       true},
      {"/apis/storage.k8s.io/v1/storageclasses", NameOf, Setting(kube::DecodeStorageClass),
       Removing(Kind::kStorageClass), true},
      {"/apis/resource.k8s.io/v1/deviceclasses", NameOf, Setting(kube::DecodeDeviceClass),
       Removing(Kind::kDeviceClass), true},
      {"/apis/resource.k8s.io/v1/devicetaintrules", NameOf, Setting(kube::DecodeDeviceTaintRule),
       Removing(Kind::kDeviceTaintRule), true},
      {"/apis/resource.k8s.io/v1/resourceslices", NameOf, Setting(kube::DecodeResourceSlice),
       Removing(Kind::kResourceSlice), true},
      // Whatever Berth's scope, a claim of any namespace can have a device.
      {"/apis/resource.k8s.io/v1/resourceclaims", FullNameOf, Setting(kube::DecodeResourceClaim),
       Removing(Kind::kResourceClaim), true},
  };
  const Config& config = resources.config;
  std::vector<std::string> prefixes{"/api/v1"};
  if (!config.scheduler.cluster_scope) {
    const std::set<std::string> scope(config.scheduler.namespaces.begin(),
                                      config.scheduler.namespaces.end());
    prefixes.clear();
    for (const std::string& ns : scope) prefixes.push_back(Prefix(ns));
    // slurmd's pods are usually beside Berth. They take room and map nodes, but are not scheduled.
    if (!scope.contains(config.own_namespace)) {
      collections.push_back({Prefix(config.own_namespace) + "/pods", UidOf, Setting(PodIn),
                             Removing(Kind::kPod), true});
    }
  }
  for (const std::string& prefix : prefixes) {
    collections.push_back({prefix + "/pods", UidOf,
                           [](const json& object) { return core::PodChanged{PodIn(object)}; },
                           [](const std::string& uid, const json* last) {
                             return core::PodDeleted{{uid}, last ? PodIn(*last) : nullptr};
                           }});
    collections.push_back({prefix + "/persistentvolumeclaims", FullNameOf,
                           Setting(kube::DecodeClaim), Removing(Kind::kClaim), true});
  }
  unlisted_ = collections.size();
  for (Collection& collection : collections) Follow(std::move(collection));
}

Watches::~Watches() {
  for (std::jthread& thread : threads_) thread.request_stop();
}

void Watches::Follow(Collection collection) {
  struct Progress {
    Collection collection;
    std::unordered_set<std::string> known;
    std::unordered_set<std::string> unseen;  // In the list that is being read.
    bool listed = false;
  };
  const auto progress = std::make_shared<Progress>(Progress{std::move(collection)});
  const auto changed = [this, progress](const json& object) {
    std::string key = progress->collection.key_of(object);
    progress->unseen.erase(key);
    progress->known.insert(std::move(key));
    deliver_(progress->collection.changed(object));
  };
  const auto deleted = [this, progress](const std::string& key, const json* last) {
    progress->known.erase(key);
    deliver_(progress->collection.deleted(key, last));
  };
  const auto listed = [this, progress] {
    if (!std::exchange(progress->listed, true) && --unlisted_ == 0) deliver_(core::Synced{});
  };
  const auto health = [this, progress, listed](const kube::Response& response) {
    const std::string& path = progress->collection.path;
    const bool done_without =
        (response.status == 403 || response.status == 404) && progress->collection.optional;
    if (done_without && !progress->listed) {
      if (response.status == 403) {
        Log(LogLevel::kWarning, "may not watch these, and goes on without", {{"path", path}});
      } else {
        Log(LogLevel::kInfo, "Kubernetes does not have these", {{"path", path}});
      }
      listed();
    }
    resources_.health.Set(Dependency::kKubernetes, "leader's watch of " + path,
                          response.Ok() || done_without ? "" : response.Problem());
  };
  threads_.push_back(kube::StartWatch(
      resources_.client, progress->collection.path,
      {.on_listing = [progress] { progress->unseen = progress->known; },
       .on_item = changed,
       .on_listed =
           [=] {
             for (const std::string& key : std::exchange(progress->unseen, {}))
               deleted(key, nullptr);
             listed();
           },
       .on_changed = changed,
       .on_deleted = [=](const json& last) { deleted(progress->collection.key_of(last), &last); },
       .on_health = health}));
}

}  // namespace berth::runtime
