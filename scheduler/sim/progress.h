#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>

#include "scheduler/sim/world.h"

namespace berth::sim {

// The check of progress: once the world is quiet, a pod that could run does. It plays the users,
// who delete each pod that has run, and each gang once it has been whole.
class Progress {
 public:
  explicit Progress(World& world) : world_(world) {}

  // Call it every few seconds. Returns false once only pods are left that the obstacles keep from
  // running: cordons, reservations, and pods that repel others. Throws BrokenPromise if one that
  // could run has waited too long.
  bool Advance();
  void RemoveObstacles();

 private:
  bool AdvanceGang(const std::string& gang);
  bool AdvancePod(const LifePtr& life);
  bool IsObstacle(const PodLife& life) const;
  bool IsOpenTo(const Pod& pod, const std::string& node, const std::string& gang) const;
  bool CouldRun(const std::vector<LifePtr>& pods, std::size_t nodes, const std::string& gang) const;
  bool Await(const std::string& name, bool could_run, const std::vector<LifePtr>& pods);

  World& world_;
  bool has_obstacles_ = true;
  std::set<std::string> finished_gangs_;
  std::map<std::string, Time> could_run_since_;
};

}  // namespace berth::sim
