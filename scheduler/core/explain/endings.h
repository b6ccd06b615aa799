#pragma once

#include <optional>
#include <string>

#include "scheduler/core/base/actions.h"

// The words for why a pod must go. The core decides by causes, and never reads these.
namespace berth::core::explain {

Reason JobLost(JobId job);
Reason JobTakenBack(Cause cause, const Job& job);
Reason JobUnmarked(JobId job);
Reason JobOfAnotherNamespace(JobId job);
Reason Withdrawn(JobId job, const std::string& why);
Reason EndedByBerth(JobId job);
Reason ParentEnded(JobId parent);
Reason GangNotBound(JobId job, const Pod& member, const std::string& why);
Reason BindingUndone(JobId job);
Reason PodNotCovered(const Job& job, const Pod& pod, const NodeGrant& needs,
                     const std::string& slurm_node);
Reason PodsNotCovered(const Job& job, Portion load);
Reason DevicesChanged(JobId job, const std::string& slurm_node);
Reason SeatIsSurplus(JobId job);
Reason RunsAgainUnheld(JobId job);
Reason ResizedBeyondSeat(JobId job, Portion seat);
Reason ResizedBeyondJob(JobId job);
Reason SeatTimedOut(JobId job, Duration limit);
Reason Replaced(JobId job, Time limit);
Reason Moved(const std::string& slurm_node);
// `reason` is the operator's, if the pod's user may know it.
RecordEvent WarningOfMaintenance(const PodPtr& pod, const std::string& slurm_node, bool is_drain,
                                 const std::string& reason, bool moves);
Reason EarlyStop(const Job& job);
// Of a job that is being preempted, or has a time limit.
std::string ComingEnd(const Job& job);
RecordEvent WarningOfEnd(const Job& job, const PodPtr& pod, std::optional<Time> early_stop);
RecordEvent WarningOfSeatsLimit(const PodPtr& pod, Time until);
RecordEvent WarningOfDrain(const PodPtr& pod, JobId job, const std::string& slurm_node,
                           const std::string& node);

}  // namespace berth::core::explain
