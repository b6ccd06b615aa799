#include "scheduler/sim/economy.h"

#include "scheduler/sim/pod_builder.h"

namespace berth::sim {
namespace {

constexpr int kMostForAChange = 6;
constexpr int kMostForAChangeUnderFaults = 40;

void Check(int requests, int changes, int most_for_each) {
  if (requests <= changes * most_for_each) return;
  throw BrokenPromise("economy",
                      fmt::format("{} writes and calls for {} changes", requests, changes));
}

std::string StateOf(const World& world) {
  std::string state;
  for (const auto& [name, node] : world.kubernetes.nodes)
    state += fmt::format("{} {} ", node.ready, node.cordoned);
  for (const auto& [name, node] : world.slurm.nodes) state += node.reason + " ";
  for (const auto& [uid, life] : world.kubernetes.pods) {
    state += fmt::format("{} {} {} ", uid.value, life->running, life->pod.Ending());
  }
  for (const JobPtr& job : world.slurm.history)
    state += std::to_string(static_cast<int>(job->job.state));
  return state;
}

}  // namespace

void CheckCostOfRun(const Replica& berth, int changes) {
  Check(berth.requests, changes, kMostForAChangeUnderFaults);
}

void CheckCostOfRest(const World& world, const Replica& berth, const Runner& run_for) {
  run_for(Seconds(60));
  const std::string state = StateOf(world);
  run_for(Seconds(30));
  const int before = berth.requests;
  run_for(Seconds(60));
  // A kubelet may yet come back, or a time limit be reached.
  if (StateOf(world) == state) Check(berth.requests - before, 1, kMostForAChange);
}

void CheckCostOfArrivals(World& world, const Replica& berth, const Runner& run_for) {
  const int before = berth.requests;
  const int count = world.timeline.Between(20, 40);
  const Duration gap = world.timeline.UpTo(Seconds(2));
  PodBuilder shape = PodBuilder("").Millicpus(100).Grace(Seconds(1));
  world.kubernetes.owners["large"].quorum.size = count;
  world.timeline.Percent(70) ? shape.InPodGroup("large").MaxNodes(2) : shape.InPool(100);
  std::vector<LifePtr> pods;
  while (std::ssize(pods) < count) {
    pods.push_back(world.kubernetes.Create(shape.Named(fmt::format("large-{}", pods.size()))));
    run_for(gap);
  }
  run_for(Seconds(15));
  for (const LifePtr& pod : pods) world.kubernetes.Delete(pod);
  run_for(Seconds(5));
  Check(berth.requests - before, 2 * count, kMostForAChange);
}

}  // namespace berth::sim
