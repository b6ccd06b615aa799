#include "scheduler/core/nodes/nodes.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace berth::core {
namespace {

constexpr std::string_view kUnavailablePrefix = "scheduler: k8s node ";

// Nothing will ever report on a machine whose Node is gone for good, as an autoscaler's are. This
// is how long its kubelet has to come back before the pods there are taken to have stopped.
constexpr Seconds kTimeToReturn{600};

}  // namespace

void Nodes::Observe(const std::vector<SlurmNode>& listed, Ticket ticket) {
  context_.placement.SetSlurmNodes(listed);
  std::set<std::string_view> names;
  for (const SlurmNode& seen : listed) {
    names.insert(seen.name);
    Entry& entry = nodes_[seen.name];
    if (!entry.write.InFlight() && ticket > entry.written_at) See(entry, seen);
    AdvanceDrain(entry);
  }
  // A node that is made anew starts with no drain.
  for (auto& [name, entry] : nodes_) {
    if (!names.contains(name)) entry.unavailable.reset();
  }
  std::erase_if(nodes_, [&](const auto& named) {
    const auto& [name, entry] = named;
    return !names.contains(name) && !entry.write.InFlight() && entry.claims.empty();
  });
}

void Nodes::See(Entry& entry, const SlurmNode& seen) {
  const bool changed = entry.node.drained != seen.drained || entry.node.down != seen.down ||
                       entry.node.reason != seen.reason;
  if (entry.node.features != seen.features) entry.unavailable.reset();
  entry.node = seen;
  if (changed) entry.drain_seen_at = context_.NextTicket();
  for (const auto& [name, claim] : entry.claims) context_.agenda.Touch(claim.key);
}

void Nodes::Handle(const DrainChanged& event) {
  Entry& entry = nodes_.at(event.node);
  entry.written_at = context_.NextTicket();
  if (event.now) {
    entry.write.Succeed();
    // A read of one node does not give its partitions.
    SlurmNode seen = *event.now;
    seen.partitions = entry.node.partitions;
    See(entry, seen);
    return AdvanceDrain(entry);
  }
  // The write may have gone through. Until a read tells, the node counts as in service.
  entry.node.drained = false;
  entry.write.Fail(context_.Now(), Duration(250), Seconds(5));
  const SlurmError& error = event.now.error();
  if (error.kind != SlurmError::Kind::kRefused || !entry.write.RememberRefusal(error.message))
    return;
  if (entry.claims.empty()) {
    context_.ReportRefusal(nullptr, "change the drain of Slurm node " + event.node, error.message);
  }
  for (const auto& [name, claim] : entry.claims) {
    context_.ReportRefusal(claim.pod, "drain Slurm node " + event.node, error.message);
  }
}

void Nodes::SetForeignPod(const PodUid& uid, std::optional<JobId> job) {
  if (job) {
    foreign_pods_[uid] = *job;
  } else {
    foreign_pods_.erase(uid);
  }
}

void Nodes::Claim(const std::string& node, const std::string& name, DrainClaim claim) {
  Entry& entry = nodes_.at(node);
  entry.claims[name] = std::move(claim);
  AdvanceDrain(entry);
}

void Nodes::Unclaim(const std::string& node, const std::string& name) {
  nodes_.at(node).claims.erase(name);
}

void Nodes::SetUnavailable(const std::string& node, std::string_view why) {
  Entry& entry = nodes_.at(node);
  entry.unavailable = why;
  AdvanceDrain(entry);
}

bool Nodes::IsOnlyUnavailable(const std::string& node) const {
  const Entry& entry = nodes_.at(node);
  return entry.claims.empty() && entry.node.drained && IsOwnUnavailability(entry.node.reason);
}

bool Nodes::CanWrite(const Entry& entry) const {
  return slurm_.RecoveredAt() && !entry.write.InFlight() &&
         context_.Now() >= entry.write.NotBefore();
}

void Nodes::AdvanceDrain(Entry& entry) {
  const std::string& name = entry.node.name;
  const auto named = JobInDrainReason(entry.node.reason);
  for (const auto& [claimant, claim] : entry.claims) {
    if (claim.job == named) entry.claimed_for = claim.job;
  }
  const std::string_view unavailable = WhyUnavailable(entry).value_or("");
  const bool wanted = !entry.claims.empty() || !unavailable.empty();
  if (!wanted || !CanWrite(entry) || IsOutOfService(name)) return;
  // It names the installation, so that another Berth leaves it alone.
  std::string reason =
      fmt::format("{}{} ({})", kUnavailablePrefix, unavailable, context_.installation);
  if (!entry.claims.empty()) {
    entry.claimed_for = entry.claims.begin()->second.job;
    reason = fmt::format("{}{}", kDrainReasonPrefix, entry.claimed_for->value);
  }
  context_.Log(LogLevel::kWarning, "draining node", {{"node", name}, {"reason", reason}});
  entry.made_reason = reason;
  entry.write.Begin();
  context_.Ask(DrainNode{name, std::move(reason)});
}

std::vector<IdleDrain> Nodes::IdleDrains() const {
  std::vector<IdleDrain> idle;
  for (const auto& [name, entry] : nodes_) {
    if (!entry.node.drained || !entry.claims.empty() || !CanWrite(entry)) continue;
    // A guard may have drained it for a job that ended after the last list was read.
    if (slurm_.ListTicket() < entry.drain_seen_at) continue;
    if (MayLift(entry) && HasSettled(entry)) {
      idle.push_back({name, JobInDrainReason(entry.node.reason).value_or(JobId())});
    }
  }
  return idle;
}

void Nodes::Lift(const std::string& node) {
  Entry& entry = nodes_.at(node);
  context_.Log(LogLevel::kInfo, "resuming node", {{"node", node}, {"reason", entry.node.reason}});
  entry.write.Begin();
  context_.Ask(UndrainNode{node, entry.node.reason});
}

bool Nodes::IsOwnUnavailability(const std::string& reason) const {
  return reason.starts_with(kUnavailablePrefix) &&
         reason.ends_with("(" + context_.installation + ")");
}

// Absent while the node's Node is unknown, which is a reason neither to drain nor to resume.
std::optional<std::string_view> Nodes::WhyUnavailable(const Entry& entry) const {
  if (entry.unavailable) return entry.unavailable;
  if (!context_.config.nodes.sync_cordon) return "";
  const auto name = context_.placement.NodeOf(entry.node.name);
  const Node* found = name ? context_.placement.FindNode(*name) : nullptr;
  if (found == nullptr) return std::nullopt;
  return found->cordoned ? "cordoned" : "";
}

// The reason is fixed by SUNK's runbooks and names only a job, so whose it is must be worked out.
bool Nodes::IsOwnDrain(const Entry& entry) const {
  const auto id = JobInDrainReason(entry.node.reason);
  if (!id) return IsOwnUnavailability(entry.node.reason);
  const Job* job = slurm_.Listed(*id);
  return id == entry.claimed_for || (job != nullptr && context_.own_jobs.Include(*job));
}

bool Nodes::MayLift(const Entry& entry) const {
  const auto id = JobInDrainReason(entry.node.reason);
  const auto unavailable = WhyUnavailable(entry);
  if (!id) return unavailable == "" && IsOwnDrain(entry);
  if (!unavailable.value_or("").empty()) return false;
  if (IsOwnDrain(entry)) return true;
  // Where Slurm has forgotten the job, only a Berth that sees every pod can tell that none is left.
  return slurm_.Listed(*id) == nullptr && context_.config.scheduler.cluster_scope &&
         context_.placement.NodeOf(entry.node.name) &&
         std::ranges::none_of(foreign_pods_, [&](const auto& pod) { return pod.second == id; });
}

// Under a drain that a guard or an earlier Berth made, there may be pods that have since been
// force-deleted, and of which this Berth knows nothing. Returns whether those have stopped.
bool Nodes::HasSettled(const Entry& entry) const {
  const SlurmNode& node = entry.node;
  if (node.reason == entry.made_reason) return true;
  if (node.powered_down || node.booted > node.reason_since) return true;
  const Node* kubelet =
      context_.placement.FindNode(context_.placement.NodeOf(node.name).value_or(""));
  if (kubelet == nullptr || !kubelet->ready) return false;
  // A job that Slurm ended keeps a seat for such a pod. Any other needs the time for it here.
  const auto id = JobInDrainReason(node.reason);
  const Job* job = id ? slurm_.Listed(*id) : nullptr;
  // Slurm has given the id to a later job.
  if (job && job->submitted > node.reason_since) job = nullptr;
  const bool had_seats =
      id && (id == entry.claimed_for || (job && job->state != JobState::kCompleted));
  const Time since = std::max(kubelet->ready_since, had_seats ? Time() : *slurm_.RecoveredAt());
  Seconds longest = id ? slurm_.LongestStop() : slurm_.KillWait();
  if (const auto mark = job ? context_.own_jobs.MarkOf(*job) : std::nullopt) {
    longest = std::clamp(mark->grace_period, slurm_.KillWait(), longest);
  }
  return context_.Now() >= since + longest + kForceDeleteMargin;
}

const SlurmNode* Nodes::Find(const std::string& node) const {
  const auto found = nodes_.find(node);
  return found == nodes_.end() ? nullptr : &found->second.node;
}

bool Nodes::IsOutOfService(const std::string& node) const {
  const auto found = nodes_.find(node);
  if (found == nodes_.end()) return true;
  return !found->second.write.InFlight() && found->second.node.OutOfService();
}

bool Nodes::IsDrainedByBerth(const std::string& node) const {
  const auto found = nodes_.find(node);
  if (found == nodes_.end()) return false;
  const Entry& entry = found->second;
  return entry.node.drained && !entry.write.InFlight() && IsOwnDrain(entry);
}

int Nodes::CountDrainedByBerth() const {
  return static_cast<int>(std::ranges::count_if(
      nodes_, [this](const auto& named) { return IsDrainedByBerth(named.first); }));
}

std::optional<Time> Nodes::StoppedBy(const std::string& slurm_node, const std::string& node,
                                     Time since, Duration wait) const {
  if (const auto found = nodes_.find(slurm_node); found != nodes_.end()) {
    const SlurmNode& machine = found->second.node;
    if (machine.powered_down || machine.booted > since) return since;
  }
  if (HasLostItsNode(slurm_node, node)) return since + wait + kTimeToReturn;
  const Node* kubelet = context_.placement.FindNode(node);
  if (kubelet == nullptr || !kubelet->ready) return std::nullopt;
  return std::max(since, kubelet->ready_since) + wait;
}

bool Nodes::HasLostItsNode(const std::string& slurm_node, const std::string& node) const {
  const SlurmNode* known = Find(slurm_node);
  return context_.config.nodes.external && (known == nullptr || known->external) &&
         context_.placement.FindNode(node) == nullptr;
}

}  // namespace berth::core
