#pragma once

#include <string>

#include "bridge/model/annotations.h"
#include "bridge/model/pod.h"

namespace berth::sim {

// A pod for Berth: one CPU, 64 MiB and 10 s of grace, unless it is told otherwise.
class PodBuilder {
 public:
  explicit PodBuilder(std::string name)
      : pod_{.ns = "default", .name = std::move(name), .scheduler_name = "slurm-scheduler"} {
    Cpus(1).Mebibytes(64).Grace(Seconds(10));
  }

  explicit PodBuilder(Pod pod) : pod_(std::move(pod)) {}

  PodBuilder& Named(std::string name) {
    pod_.name = std::move(name);
    return *this;
  }
  PodBuilder& In(std::string ns) {
    pod_.ns = std::move(ns);
    return *this;
  }
  PodBuilder& Grace(Seconds period) {
    pod_.grace_period = period;
    return *this;
  }
  PodBuilder& Cpus(std::int64_t count) { return Request("cpu", count); }
  PodBuilder& Mebibytes(std::int64_t count) { return Request("memory", count << 20); }
  PodBuilder& Gpus(std::int64_t count) {
    pod_.extended_requests = {{"main", "nvidia.com/gpu", count}};
    return Request("nvidia.com/gpu", count);
  }
  // Comes after its requests. Without this it has no container, and counts as held to them.
  PodBuilder& Limits(Portion limits) {
    pod_.containers = {{"main", ContainerRole::kMain, Portion::RequestedBy(pod_), limits}};
    return *this;
  }
  PodBuilder& ClaimFrom(const std::string& claim_template) {
    pod_.resource_claims.push_back({.name = claim_template, .claim_template = claim_template});
    return *this;
  }
  PodBuilder& UseClaim(const std::string& claim) {
    pod_.resource_claims.push_back({.name = claim, .claim = claim});
    return *this;
  }
  PodBuilder& Account(const std::string& name) { return Annotate(kAccount, name); }
  PodBuilder& Minutes(int limit) {
    return Annotate("sunk.coreweave.com/timeout", std::to_string(limit));
  }
  PodBuilder& Millicpus(std::int64_t count) {
    pod_.requests["cpu"] = {count};
    return *this;
  }
  PodBuilder& InPool(std::int64_t millicpus) {
    return Millicpus(millicpus).Annotate(names::kPool, "true");
  }
  PodBuilder& User(std::uint32_t id) {
    return Annotate("sunk.coreweave.com/user-id", std::to_string(id));
  }
  PodBuilder& Following(JobId parent) {
    return Annotate(names::kParentJob, std::to_string(parent.value));
  }
  PodBuilder& InGang(const std::string& gang, std::uint32_t rank) {
    pod_.controller = {"batch/v1", "Job", gang, gang};
    return Annotate(names::kGang, "true").Annotate(names::kCompletionIndex, std::to_string(rank));
  }
  PodBuilder& InLeaderWorkerSet(const std::string& set, int index, int size) {
    return Label(names::kLwsName, set)
        .Label(names::kLwsWorkerIndex, std::to_string(index))
        .Annotate(names::kLwsSize, std::to_string(size));
  }
  // Keeps pods with the label `noisy` out of its node's "host", "zone" or "site".
  PodBuilder& RepellingNoisyPods(std::string topology_key) {
    pod_.required_anti_affinity = {{.selector = {{{"noisy", Requirement::Operator::kExists}}},
                                    .topology_key = std::move(topology_key)}};
    return *this;
  }
  PodBuilder& InPodGroup(const std::string& group) { return Label(names::kPodGroup, group); }
  PodBuilder& OfReplicaSet(const std::string& set) {
    pod_.controller = {"apps/v1", "ReplicaSet", set, set};
    return Label(names::kTemplateHash, set);
  }
  PodBuilder& ReplacedBeforeTimeLimit() { return Annotate(names::kBeforeTimeLimit, "replace"); }
  PodBuilder& MaxNodes(int count) {
    return Annotate("slurmjob.slinky.slurm.net/max-nodes", std::to_string(count));
  }
  PodBuilder& Selecting(const std::string& label, std::string value) {
    pod_.node_selector[label] = std::move(value);
    return *this;
  }
  PodBuilder& Label(std::string_view key, std::string value) {
    pod_.labels[std::string(key)] = std::move(value);
    return *this;
  }
  PodBuilder& Annotate(std::string_view key, std::string value) {
    pod_.annotations[std::string(key)] = std::move(value);
    return *this;
  }

  operator Pod() const { return pod_; }

 private:
  static constexpr std::string_view kAccount = "sunk.coreweave.com/account";

  PodBuilder& Request(const std::string& resource, std::int64_t amount) {
    pod_.requests[resource] = Quantity::Whole(amount);
    return *this;
  }

  Pod pod_;
};

}  // namespace berth::sim
