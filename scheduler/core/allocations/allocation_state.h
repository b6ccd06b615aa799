#pragma once

#include "scheduler/core/base/machine.h"

namespace berth::core {

enum class AllocationState {
  kSubmitting,
  kUnanswered,   // Lists of jobs will tell whether the submission made one.
  kUnconfirmed,  // Known only from the mark of a pod that runs on it.
  kUnclaimed,    // It has Berth's mark, and no workload has claimed it: an orphan.
  kQueued,
  kStarting,  // It has nodes, but is not known to be ready.
  kReady,     // Pods may be bound to it.
  kRevoked,   // No pod may be bound to it, and those on it must go.
  kEnding,    // Berth is ending the job.
  kEnded,     // Kept only while it has seats.
};

template <>
struct StateTable<AllocationState> {
  using enum AllocationState;
  static constexpr std::string_view kNames[] = {
      "Submitting", "Unanswered", "Unconfirmed", "Unclaimed", "Queued",
      "Starting",   "Ready",      "Revoked",     "Ending",    "Ended"};
  static constexpr Transition<AllocationState> kTransitions[] = {
      {kSubmitting, kQueued}, {kSubmitting, kUnanswered}, {kSubmitting, kEnded},
      {kUnanswered, kEnded},  {kUnconfirmed, kReady},     {kUnconfirmed, kRevoked},
      {kUnconfirmed, kEnded}, {kUnclaimed, kQueued},      {kUnclaimed, kUnconfirmed},
      {kUnclaimed, kEnding},  {kUnclaimed, kEnded},       {kQueued, kStarting},
      {kQueued, kRevoked},    {kStarting, kReady},        {kStarting, kRevoked},
      {kReady, kRevoked},     {kReady, kEnding},          {kRevoked, kEnding},
      {kRevoked, kEnded},     {kEnding, kEnded},
  };
};

}  // namespace berth::core
