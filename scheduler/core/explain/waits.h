#pragma once

#include <optional>
#include <string>
#include <vector>

#include "bridge/model/api_result.h"
#include "scheduler/core/base/actions.h"
#include "scheduler/core/nodes/closures.h"

// The words for why a pod waits. The core decides by causes, and never reads these.
namespace berth::core::explain {

// What Berth knows of a queued job, beyond Slurm's record of it.
struct QueueFacts {
  Time now;
  std::optional<JobId> crowded_out_by;  // A parent that leaves it no room.
  bool is_confined = false;             // To some nodes, so that a new one would not help.
  std::string exclusions;               // The nodes that Kubernetes' rules forbid.
  std::string unavailable;
};

Reason SlurmOutage(const std::string& problem);
Reason NamespaceUnseen(const std::string& ns);
Reason OwnerUnread(const ApiError& error);
Reason ParentNotRunning(JobId id, const std::optional<Job>& parent);
Reason EarlierJobIsEnding(JobId job);
Reason OrphanIsInTheWay(JobId job);
Reason Throttled(std::uint32_t user);
// `unavailable` names the nodes that are drained or down, and may be empty.
Reason NoNodeFits(const Feasibility& feasible, const std::string& unavailable);
// `requests` are those of the job's components.
Reason Rejected(const std::vector<JobRequest>& requests, const SlurmError& refusal,
                const SlurmSettings& settings, const std::string& exclusions,
                const std::string& unavailable);
Reason EditRefused(JobId job, const std::string& words);
std::string EditCostsJob(JobId job, const std::string& why);
std::string CutForReservation(Time reserved_from);
Reason Unanswered(const SlurmError& error);
Reason Observed(const std::vector<JobRequest>& requests, Time start,
                const std::vector<std::string>& nodes);
Reason Queued(const Job& job, const QueueFacts& facts);
Reason Starting(const Job& job, const std::string& why);
Reason GivenBack(JobId job, const std::string& why);
Reason EndedBeforeBinding(const Reason& end);
Reason WrongOwner(const Job& job, std::uint32_t user);
Reason GrantTooSmall(const Job& job, const Pod& pod, const NodeGrant& needs, std::size_t nodes);
Reason GrantUnheld(const std::string& why);
Reason GrantForbidden(const std::string& why);
// With no time, the kubelet of that node is out of touch.
Reason UnseenPodMayRun(JobId job, const std::string& slurm_node, std::optional<Time> until);
Reason BindingFailed(const std::string& node, const ApiError& error);
Reason BindingInDoubt(JobId job);
// The same reason without its counts, which `told_in_full` has.
Reason InBrief(Reason reason, const Pod& told_in_full);
// A clause about that node.
std::string DescribeClosure(const Closure& closure, const std::string& slurm_node);

}  // namespace berth::core::explain
