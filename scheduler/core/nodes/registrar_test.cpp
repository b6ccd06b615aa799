#include <gmock/gmock.h>

#include "scheduler/sim/scenario.h"

namespace berth::sim {
namespace {

TEST(Registrar, ANodeThatSlurmGaveUpOnAfterASuspensionTakesPodsAgain) {
  Site site{.external_nodes = 4};
  site.config.nodes.external = true;
  Scenario s(site);
  const PodBuilder on_n3 = PodBuilder("first").Annotate("sunk.coreweave.com/required-nodes", "n3");
  const LifePtr first = s.Run(on_n3);
  const LifePtr neighbour = s.Run(PodBuilder(on_n3).Named("neighbour"));
  s.slurm.Suspend(first->job);
  s.AwaitGone(first);
  s.Wait(Seconds(60));
  EXPECT_FALSE(neighbour->pod.Ending());
  s.kubernetes.Delete(neighbour);
  EXPECT_EQ(s.Run(PodBuilder(on_n3).Named("second"))->pod.node_name, "n3");
}

}  // namespace
}  // namespace berth::sim
