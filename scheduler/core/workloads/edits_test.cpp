// What a user, or a restore of etcd, may do to a pod at any moment.

#include <gmock/gmock.h>

#include "scheduler/sim/scenario.h"

namespace berth::sim {
namespace {

TEST(Edits, AMemberThatLosesItsLabelWhileItsBindingIsOnItsWayRunsAlone) {
  Scenario s;
  s.kubernetes.owners["group"].quorum.size = 2;
  s.HoldBack<core::BindPod>();
  const auto pods = s.CreateMany(2, PodBuilder("").InPodGroup("group"));
  s.Await("both Bindings", [&] { return s.Count<core::BindPod>() == 2; });
  pods[0]->pod.labels.clear();
  s.kubernetes.Publish(pods[0]);
  s.kubernetes.Delete(pods[1]);
  s.Wait(Seconds(1));
  s.ReleaseAll();
  s.AwaitBound(pods[0]);
  EXPECT_EQ(pods[0]->job->mark->key.value, pods[0]->pod.uid.value);
}

TEST(Edits, APodThatJoinsAGangWhileItsBindingIsOnItsWayWaitsForTheRest) {
  for (const PodBuilder& shape : {PodBuilder("pod"), PodBuilder("pod").InPool(100)}) {
    Scenario s;
    s.kubernetes.owners["group"].quorum.size = 2;
    s.HoldBack<core::BindPod>();
    const LifePtr pod = s.Create(shape);
    s.Await("the Binding", [&] { return s.Count<core::BindPod>() == 1; });
    pod->pod = PodBuilder(pod->pod).InPodGroup("group");
    s.kubernetes.Publish(pod);
    s.Wait(Seconds(1));
    s.ReleaseAll();
    s.AwaitTold(pod, "1 of 2 pods exist");
  }
}

TEST(Edits, AfterARestartAJobThatWasWithdrawnKeepsNoPodFromItsGang) {
  Scenario s;
  s.kubernetes.owners["group"].quorum.size = 3;
  const LifePtr running = s.Run(PodBuilder("running"));
  s.Sbatch(kNodeSize.cpus, 3);
  const LifePtr queued = s.Create(PodBuilder("queued").Cpus(kNodeSize.cpus));
  s.AwaitTold(queued, "is pending");
  for (const LifePtr& life : {running, queued}) {
    life->pod = PodBuilder(life->pod).InPodGroup("group");
    s.kubernetes.Publish(life);
  }
  s.AwaitTold(queued, "pods exist");
  s.Wait(Seconds(3));
  s.WhileBerthIsDown([] {});
  s.AwaitTold(queued, "2 of 3 pods exist");
}

TEST(Edits, APodIsStillFollowedOnceResourceVersionsHaveGoneBack) {
  Scenario s;
  const LifePtr pod = s.Run(PodBuilder("pod"));
  Pod before_restore = pod->pod;
  before_restore.resource_version += 1'000'000;
  s.berth.Deliver(core::PodChanged{std::make_shared<const Pod>(before_restore)});
  s.kubernetes.Stop(pod, 0);
  s.AwaitEnd(pod->job);
}

}  // namespace
}  // namespace berth::sim
