#include "scheduler/runtime/owner_codec.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "bridge/kube/codec.h"
#include "bridge/model/number.h"
#include "bridge/policy/text.h"

namespace berth::runtime {
namespace {

using kube::Field;
using nlohmann::json;

// "1,3-5" has four.
std::int64_t CountIndexes(const std::string& list) {
  std::int64_t count = 0;
  for (const std::string& range : text::Split(list)) {
    const auto first = ParseNumber<std::uint32_t>(range.substr(0, range.find('-')));
    const auto last = ParseNumber<std::uint32_t>(range.substr(range.find('-') + 1));
    if (first && last && *first <= *last) count += std::int64_t{*last} - *first + 1;
  }
  return count;
}

core::Quorum QuorumOf(std::int64_t size) {
  return {static_cast<std::uint32_t>(std::clamp<std::int64_t>(size, 0, INT32_MAX))};
}

// Of one of Kubernetes' own groups.
core::Quorum QuorumOfPolicy(const json& policy) {
  if (const json& count = Field(policy, "gang", "minCount"); count.is_number()) {
    return QuorumOf(kube::NumberOf(count));
  }
  if (Field(policy, "basic").is_object()) return QuorumOf(1);
  return {.unreadable = "a policy that is neither gang nor basic"};
}

core::Quorum QuorumOfPodGroup(const json& spec) {
  if (Field(spec, "parentCompositePodGroupName").is_string()) {
    return {.unreadable = "a parent CompositePodGroup"};
  }
  if (!kube::ItemsOf(Field(spec, "schedulingConstraints", "topology")).empty()) {
    return {.unreadable = "a topology constraint, in whose place Slurm has the annotation segment"};
  }
  return QuorumOfPolicy(Field(spec, "schedulingPolicy"));
}

core::Quorum QuorumOfJob(const json& spec, const json& status) {
  const std::int64_t size = kube::NumberOf(Field(spec, "parallelism"), 0);
  if (!Field(spec, "completions").is_number()) return QuorumOf(size);
  // An index that has failed for good gets no new pod.
  const std::int64_t done = kube::NumberOf(Field(status, "succeeded")) +
                            CountIndexes(kube::TextOf(Field(status, "failedIndexes")));
  return QuorumOf(std::min(size, kube::NumberOf(Field(spec, "completions")) - done));
}

// It has the annotations of the Workload that it was made from, as of an owner.
std::optional<OwnerReference> WorkloadOfPodGroup(const json& object) {
  const json& spec = Field(object, "spec");
  for (const json* reference :
       {&Field(spec, "workloadRef"), &Field(spec, "podGroupTemplateRef", "workload")}) {
    const std::string name = kube::TextOf(Field(*reference, "workloadName"));
    if (!name.empty()) return {{kube::TextOf(Field(object, "apiVersion")), "Workload", name}};
  }
  return kube::ControllerOf(Field(object, "metadata"));
}

}  // namespace

core::Owner DecodeOwner(const json& object) {
  const json& spec = Field(object, "spec");
  core::Owner owner{.annotations = kube::AnnotationsOf(Field(object, "metadata")),
                    .quorum = QuorumOfJob(spec, Field(object, "status")),
                    .active_deadline = kube::ActiveDeadlineOf(spec),
                    .controller = kube::ControllerOf(Field(object, "metadata"))};
  if (const json& minimum = Field(spec, "minMember"); minimum.is_number()) {
    owner.quorum = QuorumOf(kube::NumberOf(minimum));
  }
  owner.first_pod_starts_alone =
      kube::TextOf(Field(spec, "startupPolicy")) == "LeaderReady" ||
      (kube::TextOf(Field(spec, "podManagementPolicy")) == "OrderedReady" &&
       kube::NumberOf(Field(spec, "replicas")) > 1);
  if (!kube::TextOf(Field(object, "apiVersion")).starts_with(kSchedulingApi)) return owner;
  if (kube::TextOf(Field(object, "kind")) == "PodGroup") {
    owner.quorum = QuorumOfPodGroup(spec);
    owner.controller = WorkloadOfPodGroup(object);
  }
  for (const json& group : kube::ItemsOf(Field(spec, "podGroups"))) {
    owner.groups[kube::TextOf(Field(group, "name"))] = QuorumOfPolicy(Field(group, "policy"));
  }
  return owner;
}

}  // namespace berth::runtime
