#pragma once

#include <vector>

#include "scheduler/placement/cluster.h"
#include "scheduler/placement/devices/device_rules.h"
#include "scheduler/placement/objection.h"
#include "scheduler/placement/pod_rules.h"
#include "scheduler/placement/volume_rules.h"

namespace berth::placement {

// Whether Slurm would keep the job off this node for now, by the jobs that Berth knows of.
bool FullInSlurm(const Slot& slot, const Share& share);

// Judges nodes for one pod, in kube-scheduler's order. It is valid until the cluster changes.
class Filter {
 public:
  enum class Moment {
    kQueueing,        // Room that Slurm will free before it starts the job counts as free.
    kQueueingWarily,  // It does not: Slurm has been seen to start the job without.
    kBinding,
  };

  Filter(const Cluster& cluster, const Pod& pod, const JobRequest& request, Moment moment);

  // Adds to `objections` unless the pod may go there. At binding, devices and their order are left
  // to the caller.
  void Judge(const Slot& slot, Objections& objections) const;
  // For a job that has so many of the node's GPUs.
  std::optional<Objection> JudgeGpuOrder(const Slot& slot, std::uint32_t job_gpus) const;
  std::optional<Objection> JudgeGpuHold(const Slot& slot, std::uint32_t job_gpus) const;

  // Whether unsettled placeholders could take the kubelet's room and still leave Slurm's.
  bool Contended(const Slot& slot) const;

  // Whether it is sure to judge every node as `other` does.
  bool Repeats(const Filter& other) const;

  const Pod& pod() const { return pod_; }
  const VolumeRules& volumes() const { return volumes_; }
  const DeviceRules& devices() const { return devices_; }

 private:
  std::optional<Objection> JudgeAdmission(const Host& host) const;
  void JudgeRoom(const Slot& slot, Objections& objections) const;
  std::optional<Objection> JudgePluginGpus(const Slot& slot) const;
  bool SlurmWaits(const Slot& slot) const;
  bool ComesByDra(const Host& host, std::string_view resource) const;

  const Cluster& cluster_;
  const Pod& pod_;
  const Moment moment_;
  const Amounts demand_;
  const Share share_;
  const bool wants_gpus_;
  const bool needs_exact_gpus_;
  const bool holds_all_gpus_;
  const std::uint32_t most_node_gpus_;  // 0 for any.
  const bool needs_pod_limits_;
  const std::vector<std::string_view> features_;
  const Host* own_host_ = nullptr;  // Where the pod is counted already.
  Amounts own_;
  const VolumeRules volumes_;
  const DeviceRules devices_;
  const PodRules pod_rules_;
};

}  // namespace berth::placement
