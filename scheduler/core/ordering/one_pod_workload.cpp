#include "scheduler/core/ordering/one_pod_workload.h"

namespace berth::core {

void OnePodWorkload::Recover() {
  for (Allocation* allocation : roster.Jobs()) {
    // The job is for this very pod, and Berth sees that, so there is no unseen one.
    if (allocation->Key() == roster.Key()) allocation->seats.FreeUnseen();
    if (const JobId parent = allocation->Mark().parent; parent.value != 0) {
      for (ManagedPod* pod : roster.Waiting()) pod->followed = parent;
    }
  }
  Workload::Recover();
}

void OnePodWorkload::AdvanceJob(Allocation& live) {
  if (!AdvanceToSeating(live) || seating.AwaitUnseenPods(live) || !seating.AcceptsNew(live)) return;
  const Assignment seat{ThePod(), live.Record().nodes.front(), &live.Ordered()->request};
  if (seating.PrepareTogether(live, {seat})) seat.pod->binder.Bind(live);
}

}  // namespace berth::core
