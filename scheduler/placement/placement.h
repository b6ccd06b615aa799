#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "bridge/model/job.h"
#include "bridge/model/node.h"
#include "bridge/model/pod.h"
#include "bridge/model/portion.h"
#include "bridge/model/slurm_cluster.h"
#include "bridge/model/volume.h"
#include "bridge/policy/config.h"
#include "bridge/protocol/site_sizes.h"
#include "scheduler/placement/devices/plan.h"

namespace berth {

// GPUs that a job other than a placeholder holds on one node.
struct NativeGpus {
  std::string slurm_node;
  std::uint32_t user_id = 0;
  std::uint32_t count = 0;  // 0 if it has only shares of some.
  JobId job;
  bool operator==(const NativeGpus&) const = default;
};

// Where Slurm may put a placeholder.
struct Feasibility {
  enum class Verdict {
    kFeasible,    // At least request.min_nodes are left, or it is for Slurm to refuse the request.
    kContended,   // They would be, but for placeholders that are still unsettled. Ask again soon.
    kInfeasible,  // Ask again when Generation() has moved.
  };
  Verdict verdict = Verdict::kFeasible;
  std::vector<std::string> excluded;  // Sorted Slurm node names, the request's own among them.
  // "0/4 nodes are available: ...". Empty when feasible with nothing excluded by a filter.
  std::string summary;
  // If it is infeasible.
  bool new_node_helps = false;
  bool waiting_helps = true;
  // For a heterogeneous job `excluded` is its first component's, and these are the others'.
  std::vector<std::vector<std::string>> excluded_further;

  const std::vector<std::string>& ExcludedFor(std::size_t offset) const {
    return offset == 0 ? excluded : excluded_further[offset - 1];
  }
};

// One component of a job, or a whole ordinary job. The fields are as for Placement::Evaluate.
struct Demand {
  std::vector<PodPtr> pods;
  JobRequest request;
  std::vector<std::size_t> places;
};

// A write that a WaitForFirstConsumer claim needs before its pod can be bound.
struct VolumeStep {
  Claim claim;
  std::string node;              // With no volume: ask the provisioner for one on this Node.
  std::optional<Volume> volume;  // Reserve this existing volume for the claim.
  bool undoes = false;           // It takes back the choice of a Node.
};

// Whether a pod can be bound to the node that Slurm gave it.
struct Fit {
  enum class Verdict {
    kFits,
    kWait,  // Keep the node: a cloud node's Node is not Ready yet, or volumes or devices are on
            // their way.
    kNo,    // Give it back.
  };
  Verdict verdict = Verdict::kNo;
  std::string node;  // The Kubernetes Node, when known.
  std::string why;   // Unless it fits.
  std::vector<VolumeStep> volume_steps;
  DevicePlan devices;
};

// A node that a new placeholder could land on.
struct NodeRoom {
  const SlurmNode* node;
  std::int64_t pods = 0;  // How many more, like the one asked about, its kubelet would take.
};

// What doctor shows of the GPUs that a DRA driver publishes on a Node.
struct GpuLayout {
  std::string problem;  // Why no pod gets one, if none does.
};

// A Node that is labelled to be a Slurm node with no slurmd.
struct Applicant {
  std::string node;
  ExternalNode wanted;  // Its amounts are the Node's, less what pods without a Slurm job take.
  NodeGrant whole;      // The Node's.
  std::string problem;  // Why it cannot be registered, with the fix. Only the name is then valid.
  bool lacks_its_gpus = false;  // Its labels tell of GPUs, and it offers none.
};

// Kubernetes' rules for where a pod may run, and the map from Slurm's nodes to Nodes. Pure: it
// knows only what it is told. No call's cost grows with the number of pods, except for pods that
// have affinity or spread rules.
class Placement {
 public:
  // `config` must outlive it.
  explicit Placement(const Config& config);
  ~Placement();

  // Any pod in sight, of any scheduler. Only those that are bound and unfinished take room.
  void SetPod(const PodPtr& pod);
  void RemovePod(const PodUid& uid);
  void SetNode(Node node);
  void RemoveNode(const std::string& name);
  void SetNamespace(Namespace ns);
  void RemoveNamespace(const std::string& name);
  void SetClaim(Claim claim);
  // Opens the Nodes again that the provisioners of the pod's volumes have refused. Returns whether
  // there were any.
  bool ForgetVolumeRefusals(const Pod& pod);
  void RemoveClaim(const std::string& ns, const std::string& name);
  void SetVolume(Volume volume);
  void RemoveVolume(const std::string& name);
  void SetStorageClass(StorageClass storage_class);
  void RemoveStorageClass(const std::string& name);
  void SetDeviceClass(DeviceClass device_class);
  void RemoveDeviceClass(const std::string& name);
  // One with no effect is as good as none.
  void SetDeviceTaintRule(DeviceTaintRule rule);
  void SetResourceSlice(ResourceSlice slice);
  void RemoveResourceSlice(const std::string& name);
  void SetResourceClaim(ResourceClaim claim);
  void RemoveResourceClaim(const std::string& full_name);
  void SetSlurmNodes(const std::vector<SlurmNode>& nodes);
  // `plugin_may_route`: a job_submit plugin may send a job to any other partition.
  void SetDefaultPartition(std::string name, bool plugin_may_route = false);
  // `lacks_guard`: nothing would hold a node that has a slurmd.
  void SetHoldRules(const SlurmSettings& settings, bool lacks_guard);
  void SetNativeGpus(std::vector<NativeGpus> holdings);

  // The pod has a placeholder on `slurm_node`, and takes room on `node` from now until Vacate,
  // whatever SetPod and RemovePod say of it; it is never counted twice. `request` is what Slurm
  // counts for it, or null when that is not known and must be derived from the pod's requests.
  void Occupy(const PodPtr& pod, const JobRequest* request, const std::string& slurm_node,
              const std::string& node);
  // The same for a pod that has only a portion of its placeholder.
  void Occupy(const PodPtr& pod, Portion portion, std::uint32_t gpus, const JobRequest* request,
              const std::string& slurm_node, const std::string& node);
  // Keeps devices that Check has chosen from other pods, until Vacate.
  void Promise(const PodUid& uid, const DevicePlan& devices);
  // A pod that Berth has not seen may run there, with any device, until Vacate of `stand_in`.
  void OccupyUnseen(const PodUid& stand_in, const std::string& slurm_node);
  void Vacate(const PodUid& uid);
  // Whether it is bound and unfinished, or occupies a node.
  bool TakesRoom(const PodUid& uid) const;

  // A placeholder has been submitted with these exclusions and may land on any other node. Until
  // Settle, Evaluate steers others away from nodes where the kubelet's room could run out before
  // Slurm's does, so that a burst does not stampede one node.
  void Expect(const PodPtr& pod, const JobRequest& request,
              const std::vector<std::string>& excluded);
  void Settle(const PodUid& uid);
  std::size_t CountUnsettled() const;

  // A node must suit every one of `pods` (a gang's members, or one pod), unless their
  // selectors leave too few such nodes: then just one node is left for each. Members that have the
  // same number in `places` need the same node, and any pods beyond those must suit all. If
  // `within` is not empty, all other nodes are excluded. `heed_unsettled` is false for a job that
  // is already queued.
  //
  // A node that lacks room only because of placeholders or native GPU jobs that also fill it in
  // Slurm's eyes stays eligible: waiting for it, and preempting on it, is Slurm's business. That
  // holds only while `slurm_waits`: some sites let Slurm hand out what is taken.
  Feasibility Evaluate(const std::vector<PodPtr>& pods, const JobRequest& request,
                       const std::vector<std::string>& within, bool heed_unsettled,
                       bool slurm_waits = true, const std::vector<std::size_t>& places = {}) const;
  // The same for a job's components, each of which gets nodes of its own.
  Feasibility Evaluate(const std::vector<Demand>& components,
                       const std::vector<std::string>& within, bool heed_unsettled,
                       bool slurm_waits = true) const;
  // Whether they would be feasible, on nodes that Slurm has as large enough.
  bool CouldStart(const std::vector<Demand>& components,
                  const std::vector<std::string>& within) const;

  // Whether the request is best made as an external job. One job can have only one kind of node.
  bool NeedsExternalJob(const std::vector<PodPtr>& pods, const JobRequest& request,
                        const std::vector<std::string>& within) const;
  // How many GPUs a job must ask for on each node to have all of them. Where nodes differ, it is
  // the fewest with which the job could start now, or else ever.
  std::uint32_t CountAllGpus(const std::vector<PodPtr>& pods, const JobRequest& request,
                             const std::vector<std::string>& within) const;
  SiteSizes SurveySizes(const SlurmSettings& settings) const;
  // By their names in Slurm. Their features are their partitions.
  std::vector<Applicant> ListApplicants(const std::vector<SlurmPartition>& partitions) const;

  // Each node that is in service, in the request's partitions, and not in the sorted `excluded`.
  std::vector<NodeRoom> RoomFor(const Pod& pod, const JobRequest& request,
                                const std::vector<std::string>& excluded) const;

  // The anti-affinity rules of other pods that its labels match, as a text that is equal for pods
  // which they repel alike. Mostly empty.
  std::string RulesRepelling(const Pod& pod) const;
  // Whether the two pods' own rules let them be on one node.
  bool MayShareNode(const Pod& a, const Pod& b) const;
  // Whether enough nodes suit all of `pods`, and would have room for the request and for `crowd` if
  // Slurm's jobs were gone.
  bool CouldEverHold(const std::vector<PodPtr>& pods, const Pod& crowd,
                     const JobRequest& request) const;
  // How many nodes are like that for this one pod.
  std::size_t CountNodesThatCouldHold(const PodPtr& pod, const JobRequest& request,
                                      const std::vector<std::string>& within) const;

  // The index in `slurm_nodes` for each pod, by its selectors alone; or for each of `places`, which
  // are as for Evaluate. Empty if they cannot all have one.
  std::optional<std::vector<std::size_t>> Arrange(
      const std::vector<PodPtr>& pods, const std::vector<std::string>& slurm_nodes,
      const std::vector<std::size_t>& places = {}) const;

  // The last check before binding. Room that the pod itself occupies is not held against it.
  // `granted` is the GRES that the job has on that node. Where members share it, that is less what
  // the others have, and `job_gpus` counts all.
  Fit Check(const Pod& pod, const JobRequest& request, const std::string& slurm_node,
            const std::vector<Gres>& granted = {}, std::uint32_t job_gpus = 0) const;

  // Why Slurm could give the room of this job's pods away before they have stopped; or empty.
  std::string WhyUnheld(const Job& job) const;
  // Whether the pod has a claim, or a request that a DRA driver may serve.
  bool UsesDra(const Pod& pod) const;
  // What Slurm must be asked for those, beyond the GPUs among the pod's requests.
  [[nodiscard]] tl::expected<std::vector<Gres>, DeviceProblem> GresOf(const Pod& pod) const;
  // Whether a DRA driver provides the pod's GPUs on some node that it could use, and a device
  // plugin on none. `within` is as for Evaluate.
  bool GetsGpusByDra(const Pod& pod, const JobRequest& request,
                     const std::vector<std::string>& within) const;
  // The most GPUs of any node with a slurmd on which a device plugin could choose the pod's; or 0.
  std::uint32_t MostPluginGpus(const Pod& pod, const JobRequest& request,
                               const std::vector<std::string>& within) const;
  // Whether a pod may run there whose claims no longer say which devices it has.
  bool HasUnknownDeviceHolder(const std::string& slurm_node) const;
  // A native job that may be using one of the pod's GPUs.
  std::optional<JobId> FindGpuRival(const Pod& pod, const std::string& slurm_node) const;
  // Empty where no DRA driver publishes GPUs.
  std::optional<GpuLayout> LayoutOfGpus(const std::string& slurm_node) const;
  // Why the node gives its GPUs only all at once, and what settles that; or empty.
  std::string DoubtOfGpuIndexes(const std::string& slurm_node) const;
  std::vector<const ResourceClaim*> ClaimsReservedFor(const PodUid& uid) const;
  // For its volumes whose Node was chosen for this pod, and that are neither bound nor in use.
  std::vector<VolumeStep> StepsToUndoVolumes(const Pod& pod) const;

  // The drained, down and invalid nodes among those the request could use, with Slurm's reasons,
  // as a short clause; or empty.
  std::string DescribeUnavailable(const JobRequest& request) const;

  // The Node of a Slurm node, or why there is none or more than one.
  [[nodiscard]] Result<std::string> NodeOf(const std::string& slurm_node) const;
  enum class Agent { kAbsent, kWithoutNri, kUnready, kAtWork };
  Agent AgentOn(const std::string& node) const;
  const Node* FindNode(const std::string& name) const;
  const Namespace* FindNamespace(const std::string& name) const;

  // Moves whenever an answer of Evaluate (without unsettled placeholders) or Check may have
  // changed.
  std::uint64_t Generation() const;

 private:
  struct World;
  std::unique_ptr<World> world_;
};

}  // namespace berth
