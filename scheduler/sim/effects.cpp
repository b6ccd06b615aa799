#include "scheduler/sim/effects.h"

#include "bridge/model/annotations.h"
#include "scheduler/sim/promises.h"

namespace berth::sim {
namespace {

using namespace core;

std::optional<Job> Read(const World& world, JobId id) {
  const JobPtr found = world.slurm.Find(id);
  return found ? std::optional(found->job) : std::nullopt;
}

JobPtr FindSame(const World& world, const JobIdentity& identity) {
  const JobPtr found = world.slurm.Find(identity.id);
  return found && IsSameJob(identity, found->job) && !found->job.Ended() ? found : nullptr;
}

template <typename... Cases>
struct Overloaded : Cases... {
  using Cases::operator()...;
};
template <typename... Cases>
Overloaded(Cases...) -> Overloaded<Cases...>;

}  // namespace

JobSubmitted OnSlurm(World& world, const SubmitJob& action) {
  if (world.timeline.Percent(world.fault_percent)) {
    return {action.key, tl::unexpected(SlurmError{SlurmError::Kind::kRefused, "MaxJobCount"})};
  }
  // The reply says less than a read does.
  Job job = world.slurm.Submit(action.submission)->job;
  job.submitted = {};
  job.cpus = 0;
  job.reason.clear();
  return {action.key, job};
}

JobRead OnSlurm(World& world, const ReadJob& action) { return {action, Read(world, action.id)}; }

ParentRead OnSlurm(World& world, const ReadParent& action) {
  return {action, Read(world, action.id)};
}

JobsListed OnSlurm(World& world, const ListJobs& action) {
  return {action.ticket, world.slurm.List()};
}

ClusterRead OnSlurm(World& world, const ReadCluster& action) {
  return {action.ticket, world.slurm.Describe()};
}

JobEnded OnSlurm(World& world, const EndJob& action) {
  if (const JobPtr job = FindSame(world, action.job)) {
    CheckEnding(world, *job);
    job->ended_by_berth = true;
    const bool completes = action.exit_code && job->job.state == JobState::kRunning;
    world.slurm.End(job, !completes              ? JobState::kCancelled
                         : action.exit_code == 0 ? JobState::kCompleted
                                                 : JobState::kFailed);
  }
  return {action.job, {}};
}

NodesExcluded OnSlurm(World& world, const ExcludeNodes& action) {
  if (const JobPtr job = FindSame(world, action.job)) world.slurm.Exclude(job, action.nodes);
  return {action, {}};
}

DrainChanged OnSlurm(World& world, const DrainNode& action) {
  const SlurmNode& node = world.slurm.nodes.at(action.node);
  if (!node.OutOfService()) world.slurm.Drain(action.node, action.reason);
  return {action.node, node};
}

DrainChanged OnSlurm(World& world, const UndrainNode& action) {
  const SlurmNode& node = world.slurm.nodes.at(action.node);
  if (node.drained && node.reason == action.reason) {
    CheckResume(node);
    world.slurm.Resume(action.node);
  }
  return {action.node, node};
}

BindAnswered OnKubernetes(World& world, const BindPod& action, const JobPtr& job) {
  const LifePtr life = world.kubernetes.Find(action.pod->uid);
  if (!life || life->pod.resource_version != action.pod->resource_version) {
    return {action, Fail("conflict"), true};
  }
  life->job = job;
  CheckBinding(world, *life, action);
  life->pod.annotations[std::string(names::kJobId)] = std::to_string(action.mark.job.value);
  life->pod.annotations[std::string(names::kPlaceholder)] = FormatPodMark(action.mark);
  world.kubernetes.Bind(life, action.node);
  return {action, {}};
}

PodExplained OnKubernetes(World& world, const ExplainPod& action) {
  PodExplained answer{action.pod->uid, action.pod->resource_version, action.message, PodPtr()};
  const LifePtr life = world.kubernetes.Find(action.pod->uid);
  if (!life) return answer;
  if (life->pod.resource_version == action.pod->resource_version) {
    life->pod.unscheduled_message = action.message;
    world.kubernetes.Publish(life);
  }
  answer.pod = std::make_shared<const Pod>(life->pod);
  return answer;
}

PodEvicted OnKubernetes(World& world, const EvictPod& action) {
  if (const LifePtr life = world.kubernetes.Find(action.pod->uid)) {
    CheckEviction(world, *life, action.job);
    world.kubernetes.Delete(life);
  }
  return {action, {}};
}

OwnerRead OnKubernetes(World& world, const ReadOwner& action) {
  return {action.key, Owner{.size = world.kubernetes.gang_sizes.at(action.owner.name)}};
}

OrphanChecked OnKubernetes(World& world, const CheckOrphan& action) {
  for (const auto& [uid, life] : world.kubernetes.pods) {
    if (life->exists && RunsOn(life->pod, action.id, action.mark)) return {action.id, true};
  }
  return {action.id, false};
}

Event Unanswered(const Action& action) {
  const auto slurm = tl::unexpected(SlurmError{.message = "timed out"});
  const auto api = Fail("timed out");
  return std::visit(
      Overloaded{
          [&](const SubmitJob& a) -> Event {
            return JobSubmitted{a.key, slurm};
          },
          [&](const ReadJob& a) -> Event {
            return JobRead{a, slurm};
          },
          [&](const ReadParent& a) -> Event {
            return ParentRead{a, slurm};
          },
          [&](const ListJobs& a) -> Event {
            return JobsListed{a.ticket, slurm};
          },
          [&](const ReadCluster& a) -> Event {
            return ClusterRead{a.ticket, slurm};
          },
          [&](const EndJob& a) -> Event {
            return JobEnded{a.job, slurm};
          },
          [&](const ExcludeNodes& a) -> Event {
            return NodesExcluded{a, slurm};
          },
          [&](const DrainNode& a) -> Event {
            return DrainChanged{a.node, slurm};
          },
          [&](const UndrainNode& a) -> Event {
            return DrainChanged{a.node, slurm};
          },
          [&](const BindPod& a) -> Event {
            return BindAnswered{a, api};
          },
          [&](const ExplainPod& a) -> Event {
            return PodExplained{a.pod->uid, a.pod->resource_version, a.message, api};
          },
          [&](const EvictPod& a) -> Event {
            return PodEvicted{a, api};
          },
          [&](const ReadOwner& a) -> Event {
            return OwnerRead{a.key, api};
          },
          [&](const CheckOrphan& a) -> Event {
            return OrphanChecked{a.id, api};
          },
          [](const auto&) -> Event { throw std::logic_error("this action gets no answer"); }},
      action);
}

}  // namespace berth::sim
