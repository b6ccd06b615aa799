#pragma once

#include <map>
#include <memory>
#include <vector>

#include "scheduler/sim/fake_slurm.h"

namespace berth::sim {

// A pod's object, and the truth about it that the API server does not have.
struct PodLife {
  Pod pod;
  bool exists = true;
  bool running = false;
  bool slow_kubelet = false;  // It stops long after its grace period.
  bool uses_whole_grace_period = false;
  bool never_ready = false;
  bool was_edited = false;
  bool was_mislabelled = false;
  int revision = 0;             // Of its controller's template.
  bool may_be_evicted = false;  // For a cause that is not its job's doing, such as a resize.
  bool out_of_sight = false;    // It was force-deleted before the present leader began.
  bool lost_its_node = false;   // Its Node was deleted while it ran.
  bool came_too_late = false;   // Its Binding landed after Slurm had forgotten its job.
  JobPtr job;
  JobPtr parent;
  std::set<WorkloadKey> gangs;     // Each that it has been a member of.
  std::set<std::string> accounts;  // Each that it has named.
  Time bound_at;
  std::optional<Time> removed_at;
  std::optional<Time> told_to_stop_at;
  std::optional<Time> stopped_at;
  std::map<DeviceId, std::string> devices;  // As it was bound, each with its claim's name.
  std::vector<std::uint32_t> cores;         // Those that its Binding pins it to.
  std::vector<std::string> events;          // Each "REASON: MESSAGE".
};
using LifePtr = std::shared_ptr<PodLife>;

// An API server that knows only pods and Nodes, and the kubelets.
class FakeKubernetes {
 public:
  FakeKubernetes(Timeline& timeline, const Site& site);

  LifePtr Create(Pod pod);
  // Null if no object has that uid.
  LifePtr Find(const PodUid& uid) const;
  // Stores the edited object under a new resource version.
  void Publish(const LifePtr& life);
  void Bind(const LifePtr& life, const std::string& node);
  // A kubelet goes by the grace period of the first deletion.
  void Delete(const LifePtr& life, std::optional<Seconds> grace_period = std::nullopt);
  // Those of a controller's pods that are neither finished nor being deleted.
  std::vector<LifePtr> PodsOf(const std::string& controller) const;
  int CountReady(const std::string& controller) const;
  void ForceDelete(const LifePtr& life);
  // The object alone.
  void Remove(const LifePtr& life);
  // As a controller that has given up on the pod does, whether or not it runs.
  void DeclareFailed(const LifePtr& life);
  // By an edit of its status alone: its containers run on.
  void SetPhase(const LifePtr& life, PodPhase phase);
  void Stop(const LifePtr& life, int exit_code);

  void PublishNamespace(const Namespace& ns);
  void PublishNode(const std::string& name);
  void SetCordon(const std::string& name, bool cordoned);
  // Its kubelet goes on working.
  void RemoveNode(const std::string& name);
  // The kubelet hears nothing and reports nothing, and its containers run on.
  void CutOffKubelet(const std::string& node);
  void ReconnectKubelet(const std::string& node);
  bool IsInTouch(const std::string& node) const { return !backlogs_.contains(node); }

  std::map<PodUid, LifePtr> pods;  // Until the object is gone and the containers have stopped.
  std::map<PodUid, LifePtr> all_pods;
  std::map<std::string, Namespace> namespaces{
      {"default",
       {"default", {}, {{"berth.slurm/users", "root,*"}, {"berth.slurm/default-user", "root"}}}}};
  std::map<std::string, Node> nodes;
  std::set<std::string> removed_nodes;
  std::map<std::string, Time> restored_at;    // When each removed Node last came back.
  std::map<std::string, core::Owner> owners;  // By name.
  std::map<std::string, int> budgets;  // By controller: the Ready pods that an eviction must leave.
  std::vector<core::Event> history;    // What a watch would deliver.
  bool pods_finish = false;            // By themselves, within 90 s.
  std::function<void()> on_change;
  std::function<void()> on_pod_change = [] {};

 private:
  void AtKubelet(const LifePtr& life, const std::function<void()>& work);
  void ChooseGpus(PodLife& life) const;
  void StopWithin(const LifePtr& life, Duration time);

  Timeline& timeline_;
  const Site& site_;
  std::map<std::string, std::vector<std::function<void()>>> backlogs_;
};

}  // namespace berth::sim
