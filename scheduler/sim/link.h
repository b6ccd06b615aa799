#pragma once

#include "scheduler/calls/perform.h"
#include "scheduler/sim/world.h"

namespace berth::sim {

// What one action's calls do when they reach the world. It times out after `calls` of them.
class Link final : public slurm::Slurm, public calls::Kubernetes {
 public:
  // `named` is the job that the id in a Binding or an eviction stood for when it was sent.
  Link(World& world, int calls, JobPtr named = nullptr)
      : world_(world), calls_left_(calls), named_(std::move(named)) {}

  SlurmResult<Job> Submit(const Submission& submission, std::string_view script) override;
  SlurmResult<Job> Test(const Submission& submission) override;
  SlurmResult<std::optional<Job>> ReadJob(JobId id) override;
  SlurmResult<core::JobList> ListJobs() override;
  std::optional<Job> Recall(JobId id) override;
  SlurmResult<void> Complete(JobId id, int exit_code) override;
  SlurmResult<void> Cancel(JobId id) override;
  SlurmResult<void> Amend(const Job& job, const Amendment& amendment) override;
  SlurmResult<void> Exclude(const Job& job, const std::string& host_list) override;
  SlurmResult<void> Adjust(JobId id, const Adjustment& adjustment) override;
  std::optional<PosixIds> LookUp(const PosixName& name) override;
  SlurmResult<SlurmSettings> ReadSettings() override;
  SlurmResult<std::vector<SlurmNode>> ListNodes() override;
  SlurmResult<std::vector<SlurmReservation>> ListReservations() override;
  SlurmResult<SlurmNode> ReadNode(const std::string& name) override;
  SlurmResult<void> Drain(const std::string& node, const std::string& reason) override;
  SlurmResult<void> Undrain(const std::string& node) override;
  SlurmResult<void> CreateNode(const ExternalNode& node) override;
  SlurmResult<void> DeleteNode(const std::string& node) override;

  ApiResult<void> Bind(const Pod& pod, const std::string& node,
                       const StringMap& annotations) override;
  ApiResult<PodPtr> SetUnscheduled(const core::ExplainPod& explanation) override;
  ApiResult<PodPtr> Resize(const Pod& pod, const std::vector<NewLimit>& limits) override;
  ApiResult<void> SetDisruptionTarget(const Pod& pod, const Reason& reason) override;
  ApiResult<void> Delete(const Pod& pod, std::optional<Seconds> grace_period) override;
  ApiResult<void> Evict(const Pod& pod) override;
  ApiResult<PodPtr> ReadPod(const std::string& ns, const std::string& name) override;
  ApiResult<std::vector<PodPtr>> ListPods(const std::string& ns) override;
  ApiResult<core::Owner> ReadOwner(const OwnerName& owner) override;
  ApiResult<void> Take(const VolumeStep& step) override;
  ApiResult<ResourceClaim> CreateExtendedClaim(const Pod& pod, const ResourceClaim& claim) override;
  ApiResult<ResourceClaim> SetFinalizers(const ResourceClaim& claim) override;
  ApiResult<ResourceClaim> SetStatus(const ResourceClaim& claim, bool allocation_is_new) override;
  ApiResult<PodPtr> NameExtendedClaim(const Pod& pod, const ExtendedClaim& claim) override;

 private:
  SlurmResult<void> ReachSlurm(std::optional<Write> write = std::nullopt);
  ApiResult<void> ReachApi(std::optional<Write> write = std::nullopt);
  ApiResult<LifePtr> ReachPod(const Pod& pod, Write write, bool same_version);
  ApiResult<ResourceClaim> ReachClaim(const ResourceClaim& claim);
  void End(JobId id, JobState state);

  World& world_;
  int calls_left_;
  const JobPtr named_;
};

}  // namespace berth::sim
