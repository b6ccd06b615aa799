#pragma once

#include <functional>
#include <string>
#include <vector>

#include "scheduler/sim/pod_builder.h"
#include "scheduler/sim/replica.h"

namespace berth::sim {

// The real core on a cluster where only what a test does happens. The promises are checked after
// every step, and a broken one throws.
class Scenario {
 public:
  explicit Scenario(Site site = {});

  void Wait(Duration length);
  // Throws if it does not come to hold within ten simulated minutes.
  void Await(const std::string& what, const std::function<bool()>& holds);
  void AwaitBound(const LifePtr& pod);
  void AwaitGone(const LifePtr& pod);
  void AwaitEnd(const JobPtr& job);
  // Until its condition's message has `text` in it.
  WaitRecord AwaitTold(const LifePtr& pod, const std::string& text);
  void AwaitEvent(const LifePtr& pod, const std::string& text);
  // Until there is no pod, job or drain, and the core keeps nothing.
  void AwaitEmpty();

  LifePtr Create(const Pod& pod) { return kubernetes.Create(pod); }
  std::vector<LifePtr> CreateMany(int count, PodBuilder shape);
  LifePtr Run(const Pod& pod);
  // Members like `shape`, named after the gang.
  std::vector<LifePtr> CreateGang(const std::string& gang, int size, PodBuilder shape);
  std::vector<LifePtr> RunGang(const std::string& gang, int size, const PodBuilder& shape);
  // A native job with these CPUs on each of that many nodes, once it runs.
  JobPtr Sbatch(std::uint32_t cpus, std::uint32_t nodes);
  JobPtr FillCluster() { return Sbatch(kNodeSize.cpus, std::size(kNodeNames)); }
  // Kills Berth, does `what`, and starts Berth again.
  void WhileBerthIsDown(const std::function<void()>& what);
  void Refuse(Write write, const std::string& words);
  // Actions of this kind are delayed until ReleaseAll.
  template <typename Action>
  void HoldBack() {
    berth.holds_back = [](const core::Action& action) {
      return std::holds_alternative<Action>(action);
    };
  }
  void ReleaseAll() { berth.holds_back = nullptr; }

  // Conditions and events.
  int CountWrites() const { return Count<core::ExplainPod>() + Count<core::RecordEvent>(); }
  JobPtr LastJob() const { return slurm.history.back(); }
  bool IsDrained(const std::string& node) const { return slurm.nodes.at(node).drained; }
  template <typename Action>
  int Count() const {
    return std::ranges::count_if(berth.asked, [](const core::Action& action) {
      return std::holds_alternative<Action>(action);
    });
  }

  Timeline timeline;
  World world;
  FakeSlurm& slurm = world.slurm;
  FakeKubernetes& kubernetes = world.kubernetes;
  Replica berth{world};
};

}  // namespace berth::sim
