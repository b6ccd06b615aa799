// A new pod's requests and limits.

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "bridge/kube/codec.h"
#include "bridge/policy/limit_patches.h"
#include "bridge/policy/text.h"
#include "webhook/admission/rules.h"

namespace berth::admission {
namespace {

using nlohmann::json;

// Limits go by name. The API server refuses any other pod, though only after this webhook.
bool HasSoundNames(const Pod& pod) {
  std::set<std::string_view> seen;
  return std::ranges::all_of(pod.containers, [&](const Container& it) {
    return text::IsDnsLabel(it.name) && seen.insert(it.name).second;
  });
}

// With a pod's limits come requests, which the API server works out once and then only checks.
void CoverContainersRequests(json& object) {
  json of_pod = std::exchange(object["spec"]["resources"], nullptr);
  const Pod bare = kube::DecodePod(object);
  const Portion needed = Portion::RequestedBy(bare) - bare.overhead;
  for (const Metered* resource : kAllMetered) {
    const std::string key(resource->name);
    const auto given = ParseQuantity(kube::TextOf(kube::Field(of_pod, "requests", key.c_str())));
    const Quantity least = resource->AsQuantity(needed.*resource->amount);
    if (given && *given < least) of_pod["requests"][key] = FormatQuantity(least);
  }
  object["spec"]["resources"] = std::move(of_pod);
}

// Another webhook may have added a container since Berth set them, or the pod may be a copy. One
// that somebody has changed since is theirs.
void TakeBackLimits(json& object, Pod& pod) {
  if (!pod.annotations.contains(names::kLimits)) return;
  std::vector<NewLimit> undone;
  for (const NewLimit& set : ReadLimits(ValueOf(pod.annotations, names::kLimits))) {
    const auto container = std::ranges::find(pod.containers, set.container, &Container::name);
    if (container == pod.containers.end() && !set.container.empty()) continue;
    const Portion& limits = set.container.empty() ? pod.pod_limits : container->limits;
    if (limits.*set.resource->amount == set.amount)
      undone.push_back({set.container, set.resource, set.was});
  }
  SetLimits(undone, pod, object);
  object["metadata"]["annotations"].erase(names::kLimits);
  if (pod.pod_limits != Portion()) CoverContainersRequests(object);
  pod = kube::DecodePod(object);
}

void AddLimits(json& object, Pod pod, PodSize size, const SiteSizes* site) {
  std::vector<NewLimit> record;
  // The agent gives back what is shed here. If it fails to, the pod has only what is booked.
  if (site && site->pins_cores && size.rules.confinement != Confinement::kNone) {
    Portion booked = size.requested;
    if (size.rules.whole_cpus) booked.millicpus = booked.Cpus() * Portion::kMillicpusInCpu;
    ApplyLimits(ShedCpuLimits(pod, booked), pod, record);
    size.booked = Widest(size.requested, ReachOf(pod, size.rules.confinement));
  }
  size.rules.has_pod_limits = site && site->has_pod_limits;
  ApplyLimits(PlanLimits(pod, size.booked, size.rules), pod, record);
  if (record.empty()) return;
  SetLimits(record, pod, object);
  object["metadata"]["annotations"][names::kLimits] = FormatLimits(record);
}

}  // namespace

// They go on the first container, so that the kubelet counts what Slurm reserves.
void AddRequests(json& object, const Pod& pod, Resources defaults) {
  if (kube::ItemsOf(kube::Field(object, "spec", "containers")).empty()) return;
  for (auto& [name, amount] : defaults) {
    if (pod.ContainersAskFor(name)) continue;
    json& resources = object["spec"]["containers"][0]["resources"];
    const auto limit = ParseQuantity(kube::TextOf(kube::Field(resources, "limits", name.c_str())));
    if (limit) amount = std::min(amount, *limit);
    resources["requests"][name] = FormatQuantity(amount);
  }
}

void SetResources(json& object, const Profile& profile, const ReviewFacts& context) {
  Pod pod = kube::DecodePod(object);
  if (!HasSoundNames(pod)) return;
  TakeBackLimits(object, pod);
  Surroundings surroundings = SurroundingsOf(context);
  if (context.read_owners && HasOwner(pod)) surroundings.owners = context.read_owners(pod);
  PodSize size = SizeOf(context.config, profile, pod, surroundings);

  Resources defaults = profile.default_requests;
  defaults.merge(Resources(context.config.default_requests));
  // An observer changes no more than it is told to.
  if (context.config.observe) return AddRequests(object, pod, std::move(defaults));
  defaults.merge(Resources(size.missing));
  if (!defaults.empty()) {
    AddRequests(object, pod, std::move(defaults));
    pod = kube::DecodePod(object);
  }
  if (!size.defaulted.empty())
    object["metadata"]["annotations"][names::kDefaultRequests] = size.DescribeDefaults();
  AddLimits(object, std::move(pod), std::move(size), surroundings.sizes);
}

}  // namespace berth::admission
