#include <fmt/format.h>

#include <algorithm>

#include "scheduler/core/steps.h"

namespace berth::core {
namespace {

// Names the installation, so that another Berth leaves it alone.
std::string CordonReason(const State& s) {
  return fmt::format("scheduler: k8s node cordoned ({})", s.installation);
}

// Empty while the node's Node is unknown, which is a reason neither to drain nor to resume.
std::optional<bool> IsCordoned(const State& s, const SlurmNode& node) {
  if (!s.config.nodes.sync_cordon) return false;
  const auto name = s.placement.NodeOf(node.name);
  const Node* found = name ? s.placement.FindNode(*name) : nullptr;
  return found == nullptr ? std::nullopt : std::optional(found->cordoned);
}

// The reason is fixed by SUNK's runbooks and names only a job, so whose it is must be worked out.
bool IsOwnDrain(const State& s, NodeState& node, JobId id) {
  if (node.drained_for == id) return true;
  if (const Job* job = s.Listed(id)) {
    if (s.OwnMark(*job)) node.drained_for = id;
    return node.drained_for == id;
  }
  // Slurm has forgotten the job. It is safe to lift if no pod anywhere can still be running on it.
  return s.config.scheduler.cluster_scope && s.placement.NodeOf(node.node.name).has_value() &&
         s.now >= *s.recovered_at + s.KillWait() + kForceDeleteMargin &&
         std::none_of(s.foreign_jobs.begin(), s.foreign_jobs.end(),
                      [&](const auto& entry) { return entry.second == id; });
}

// Whether a pod may be on the node without a job that is known to hold it.
bool HasUnheldPod(const State& s, const std::string& node, JobId drained_for) {
  for (const auto& [id, orphan] : s.orphans) {
    const auto& nodes = orphan.job.nodes;
    if (orphan.may_have_pod && orphan.job.Ended() &&
        (id == drained_for || std::count(nodes.begin(), nodes.end(), node) > 0)) {
      return true;
    }
  }
  for (const auto& [key, w] : s.workloads) {
    const auto held = w.placeholders.find(drained_for);
    if (held != w.placeholders.end() && s.now < held->second.held_until) return true;
    for (const auto& [uid, tenant] : w.tenants) {
      if (!tenant.MayRun() || (tenant.slurm_node != node && tenant.job != drained_for)) continue;
      const auto p = w.placeholders.find(tenant.job);
      const bool held_by_job =
          p != w.placeholders.end() && p->second.phase == Placeholder::Phase::kReady;
      // In doubt after a restart, a pod has no node yet.
      if (!held_by_job && (tenant.slurm_node == node || tenant.slurm_node.empty())) return true;
    }
  }
  return false;
}

bool MayResume(const State& s, NodeState& node) {
  const std::string& reason = node.node.reason;
  const auto job = JobInDrainReason(reason);
  const bool ours = job ? IsOwnDrain(s, node, *job)
                        : reason == CordonReason(s) && IsCordoned(s, node.node) == false;
  // A guard may have drained it for a job that ended after the last list was read.
  return ours && s.jobs_ticket > node.drain_seen_at &&
         !HasUnheldPod(s, node.node.name, job.value_or(JobId()));
}

}  // namespace

bool OutOfService(const State& s, const std::string& node) {
  const auto found = s.nodes.find(node);
  if (found == s.nodes.end()) return true;
  const NodeState& state = found->second;
  return !state.calling && state.node.OutOfService();
}

bool DrainedByBerth(const State& s, const std::string& node) {
  const auto found = s.nodes.find(node);
  if (found == s.nodes.end()) return false;
  const NodeState& state = found->second;
  const auto job = JobInDrainReason(state.node.reason);
  const bool ours = job ? job == state.drained_for : state.node.reason == CordonReason(s);
  return !state.calling && state.node.drained && ours;
}

void AdvanceDrain(State& s, NodeState& node) {
  if (!s.recovered_at || s.config.observe || node.calling || s.now < node.backoff.Until()) return;
  const std::string& name = node.node.name;
  const auto named = JobInDrainReason(node.node.reason);
  for (const auto& [uid, job] : node.stuck) {
    if (job == named) node.drained_for = job;
  }
  const bool wanted = !node.stuck.empty() || IsCordoned(s, node.node) == true;
  if (wanted && !OutOfService(s, name)) {
    std::string reason = CordonReason(s);
    if (!node.stuck.empty()) {
      node.drained_for = node.stuck.begin()->second;
      reason = fmt::format("{}{}", kDrainReasonPrefix, node.drained_for->value);
    }
    s.Report(LogLevel::kWarning, "draining node", {{"node", name}, {"reason", reason}});
    node.calling = true;
    s.actions.emplace_back(DrainNode{name, std::move(reason)});
  } else if (!wanted && node.node.drained && MayResume(s, node)) {
    s.Report(LogLevel::kInfo, "resuming node", {{"node", name}, {"reason", node.node.reason}});
    node.calling = true;
    s.actions.emplace_back(UndrainNode{name, node.node.reason});
  }
}

void ObserveNode(State& s, NodeState& node, const SlurmNode& seen) {
  const bool changed = node.node.drained != seen.drained || node.node.down != seen.down ||
                       node.node.reason != seen.reason;
  node.node = seen;
  if (changed) node.drain_seen_at = s.NextTicket();
  for (const auto& [uid, job] : node.stuck) s.Touch(s.workload_of.at(uid));
}

void Handle(State& s, const DrainChanged& event) {
  NodeState& node = s.nodes.at(event.node);
  node.calling = false;
  node.changed_at = s.NextTicket();
  if (event.now) {
    ObserveNode(s, node, *event.now);
    node.backoff.Reset();
    AdvanceDrain(s, node);
  } else {
    // The write may have gone through. Until a read tells, the node counts as in service.
    node.node.drained = false;
    node.backoff.Fail(s.now, Duration(250), 0, Seconds(5));
  }
}

}  // namespace berth::core
