#include "scheduler/core/lone/lone_pod.h"

namespace berth::core {

void LonePod::ObservePods() {
  if (const ManagedPod* pod = ThePod(); pod && pod->stopper.IsEvicting())
    shared_jobs_.Forget(pod->Uid());
}

void LonePod::SeekJob() {
  if (!seeker.MayOrder()) return;
  ManagedPod& pod = *ThePod();
  auto planned = planner.PlanAlone(pod);
  if (!planned) {
    if (wait.IsPostponed()) shared_jobs_.Forget(pod.Uid());
    return;
  }
  Order& order = planned->order;
  // It may have got a job before it asked to share one.
  if (seeker.Adopt(order) || seeker.AwaitEarlierJobs(order)) return shared_jobs_.Forget(pod.Uid());
  if (!shared_jobs_.Take(pod, order, wait)) seeker.SubmitInTurn(std::move(order));
}

}  // namespace berth::core
