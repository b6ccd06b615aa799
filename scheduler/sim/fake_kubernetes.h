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
  JobPtr job;
  JobPtr parent;
};
using LifePtr = std::shared_ptr<PodLife>;

// An API server that knows only pods, and the kubelets.
class FakeKubernetes {
 public:
  struct Change {
    PodPtr pod;
    bool deleted = false;
  };

  explicit FakeKubernetes(Timeline& timeline) : timeline_(timeline) {}

  LifePtr Create(Pod pod);
  // Null if no object has that uid.
  LifePtr Find(const PodUid& uid) const;
  // Stores the edited object under a new resource version.
  void Publish(const LifePtr& life);
  void Bind(const LifePtr& life, const std::string& node);
  void Delete(const LifePtr& life);
  void ForceDelete(const LifePtr& life);
  void Stop(const LifePtr& life, PodPhase phase);

  std::map<PodUid, LifePtr> pods;  // Until the object is gone and the containers have stopped.
  std::map<std::string, std::uint32_t> gang_sizes;
  std::vector<Change> history;
  std::function<void()> on_change;

 private:
  void Remove(const LifePtr& life);

  Timeline& timeline_;
};

}  // namespace berth::sim
