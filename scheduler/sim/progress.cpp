#include "scheduler/sim/progress.h"

#include <algorithm>

#include "bridge/model/annotations.h"
#include "scheduler/core/gangs/membership.h"
#include "scheduler/sim/fake_controllers.h"

namespace berth::sim {
namespace {

// Beyond the longest pause that Berth makes after jobs that came to nothing.
constexpr Seconds kLongestWait{1000};

// Empty if no gang's controller has the pod.
std::string GangControlling(const Pod& pod) {
  const bool is_member = pod.controller && std::ranges::count(kGangs, pod.controller->name) > 0;
  return is_member ? pod.controller->name : "";
}

// A queued job keeps its kind of node. So where a kind has only one node, some members can
// wait for others, which have another job, to leave that one: a limit that the manual states.
bool QueuesBehindItself(const World& world, const std::vector<LifePtr>& members) {
  return std::ranges::any_of(world.slurm.jobs, [&](const auto& entry) {
    const SlurmJob& job = *entry.second;
    const auto is_its_kind = [&](const std::string& node) {
      return world.site.HasSlurmd(node) != job.job.external;
    };
    const auto is_its_pod = [&](const LifePtr& it) {
      return it->pod.uid.value == job.mark->key.value || it->gangs.contains(job.mark->key);
    };
    const auto is_there = [&](const LifePtr& it) {
      return it->running && is_its_kind(it->pod.node_name);
    };
    return job.job.state == JobState::kPending && job.mark &&
           std::ranges::any_of(members, is_its_pod) &&
           std::ranges::count_if(kNodeNames, is_its_kind) == 1 &&
           std::ranges::any_of(members, is_there);
  });
}

}  // namespace

bool Progress::Advance() {
  bool busy = false;
  for (const char* gang : kGangs) busy = AdvanceGang(gang) || busy;
  for (const auto& [uid, life] : std::map(world_.kubernetes.pods)) busy = AdvancePod(life) || busy;
  return busy;
}

void Progress::RemoveObstacles() {
  world_.timeline.Trace("the obstacles go");
  has_obstacles_ = false;
  for (const auto& [name, node] : world_.kubernetes.nodes) {
    if (node.cordoned) world_.kubernetes.SetCordon(name, false);
  }
  world_.slurm.EndReservations();
}

bool Progress::AdvanceGang(const std::string& gang) {
  if (world_.kubernetes.PodsOf(gang).empty() && !could_run_since_.contains(gang))
    finished_gangs_.insert(gang);
  if (finished_gangs_.contains(gang)) return false;
  CompleteGang(world_, gang);
  const std::vector<LifePtr> members = world_.kubernetes.PodsOf(gang);
  const std::size_t size = world_.kubernetes.owners.at(gang).quorum.size;
  const auto bound = std::ranges::count_if(members, [&](const LifePtr& it) {
    return it->job && !it->was_edited && it->revision == world_.revisions.at(gang);
  });
  if (std::cmp_less(bound, size) && !QueuesBehindItself(world_, members))
    return Await(gang, CouldRun(members, size, gang), members);
  finished_gangs_.insert(gang);
  for (const LifePtr& member : members) world_.kubernetes.Delete(member);
  return true;
}

bool Progress::AdvancePod(const LifePtr& life) {
  const Pod& pod = life->pod;
  if (!life->exists || pod.deletion_deadline) return true;
  if (!GangControlling(pod).empty() && !pod.Finished()) return false;
  if (IsObstacle(*life)) return false;
  // A user has labelled it into a gang that it is no part of, or named a parent that had ended.
  const auto record = ReadWaitRecord(pod);
  const bool is_a_mistake = core::GangOf(world_.site.config, pod) ||
                            (record && record->reason.cause == Cause::kParentNotRunning);
  if (!life->job && !is_a_mistake) return Await(pod.uid.value, CouldRun({life}, 1, ""), {life});
  world_.kubernetes.Delete(life);
  return true;
}

bool Progress::IsObstacle(const PodLife& life) const {
  return has_obstacles_ && life.running && !life.pod.required_anti_affinity.empty();
}

// It errs towards no: a node counts only if nothing stays on it at all.
bool Progress::IsOpenTo(const Pod& pod, const std::string& node, const std::string& gang) const {
  const auto& nodes = world_.kubernetes.nodes;
  const std::string_view required = ValueOf(pod.annotations, "sunk.coreweave.com/required-nodes");
  const bool needs_east = pod.annotations.contains("sunk.coreweave.com/partition");
  if (nodes.at(node).cordoned || world_.slurm.IsReserved(node, std::nullopt) ||
      (!required.empty() && required != node) ||
      (needs_east && nodes.at(node).labels.at("zone") != "east") ||
      !pod.required_anti_affinity.empty()) {
    return false;
  }
  return std::ranges::none_of(world_.kubernetes.pods, [&](const auto& entry) {
    const PodLife& other = *entry.second;
    const std::string& there = other.pod.node_name;
    if (!other.running) return false;
    const std::string others_gang = GangControlling(other.pod);
    // A gang's job keeps its empty seats too.
    if (!IsObstacle(other))
      return (there == node || other.job->held.contains(node)) && !others_gang.empty() &&
             others_gang != gang;
    const std::string& domain = other.pod.required_anti_affinity.front().topology_key;
    return there == node || (pod.labels.contains("noisy") &&
                             nodes.at(there).labels.at(domain) == nodes.at(node).labels.at(domain));
  });
}

bool Progress::CouldRun(const std::vector<LifePtr>& pods, std::size_t nodes,
                        const std::string& gang) const {
  if (!has_obstacles_) return true;
  // A job has only nodes with a slurmd, or only nodes without, and keeps that choice in the queue.
  std::map<bool, std::size_t> all;
  std::map<bool, std::size_t> open;
  for (const char* node : kNodeNames) {
    const auto suits = [&](const LifePtr& it) { return IsOpenTo(it->pod, node, gang); };
    ++all[world_.site.HasSlurmd(node)];
    if (std::ranges::all_of(pods, suits)) ++open[world_.site.HasSlurmd(node)];
  }
  return std::ranges::all_of(
      all, [&](const auto& kind) { return open[kind.first] >= std::min(nodes, kind.second); });
}

// Returns whether it could run.
bool Progress::Await(const std::string& name, bool could_run, const std::vector<LifePtr>& pods) {
  const Time now = world_.timeline.Now();
  Time& since = could_run_since_.emplace(name, now).first->second;
  if (!could_run) since = now;
  if (now < since + kLongestWait) return could_run;
  std::string told;
  for (const LifePtr& life : pods) {
    if (!life->job)
      told += fmt::format(" {} ({})", life->pod.uid.value, life->pod.unscheduled_message);
  }
  throw BrokenPromise("progress", fmt::format("{} could run, and does not:{}", name, told));
}

}  // namespace berth::sim
