#pragma once

#include "scheduler/core/pods/managed_pod.h"

// The events and log lines that tell of a pod's Binding and of its end.
namespace berth::core {

// Once the pod is gone, only an event can say how it ended. In a job that takes any pod, sacct has
// no line for it either, so it gets one in the log.
void RecordEnd(Context& context, const ManagedPod& pod, Allocation& allocation);

// These do nothing for a write that failed.
void RecordBinding(const Dependencies& deps, const BindAnswered& event);
void RecordEviction(Context& context, const PodEvicted& event);
void RecordReplacement(Context& context, const PodReplaced& event);

}  // namespace berth::core
