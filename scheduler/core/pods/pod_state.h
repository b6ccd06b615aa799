#pragma once

#include "scheduler/core/base/machine.h"

namespace berth::core {

enum class PodState {
  kWaiting,    // Certainly not bound, and with no seat.
  kPreparing,  // It has a reserved seat, and waits for the job, its node, volumes or claims.
  kBinding,    // A Binding is in flight.
  kInDoubt,    // A Binding may have landed, or may yet.
  kBound,      // Its containers may be running.
  kEvicting,   // Berth is deleting it.
  kStopping,   // It has been told to stop, and is not yet known to have.
  kGone,       // It has stopped, or is no longer Berth's to place.
};

template <>
struct StateTable<PodState> {
  using enum PodState;
  static constexpr std::string_view kNames[] = {"Waiting", "Preparing", "Binding",  "InDoubt",
                                                "Bound",   "Evicting",  "Stopping", "Gone"};
  static constexpr Transition<PodState> kTransitions[] = {
      {kWaiting, kPreparing}, {kWaiting, kInDoubt},   {kWaiting, kBound},     {kWaiting, kEvicting},
      {kWaiting, kGone},      {kPreparing, kWaiting}, {kPreparing, kBinding}, {kBinding, kBound},
      {kBinding, kInDoubt},   {kBinding, kWaiting},   {kBinding, kStopping},  {kInDoubt, kBound},
      {kInDoubt, kWaiting},   {kInDoubt, kStopping},  {kBound, kEvicting},    {kBound, kStopping},
      {kEvicting, kStopping}, {kStopping, kBound},    {kStopping, kGone},
  };
};

}  // namespace berth::core
