// A volume's provisioner may refuse the Node that it is given.

#include <gmock/gmock.h>

#include "scheduler/sim/scenario.h"

namespace berth::sim {
namespace {

using testing::ElementsAre;

class Provisioning : public testing::Test {
 protected:
  void Begin(Pod shape) {
    s_.berth.Deliver(core::ObjectChanged{StorageClass{"local", "example.com/disk", true}});
    Publish("", "");
    shape.volume_claims = {"data"};
    pod_ = s_.Create(shape);
  }

  void Publish(const std::string& node, const std::string& chosen_for) {
    s_.berth.Deliver(core::ObjectChanged{Claim{.ns = "default",
                                               .name = "data",
                                               .storage_class = "local",
                                               .selected_node = node,
                                               .selected_for = chosen_for}});
  }

  // Shows Berth its next choice as made, and returns the Node.
  std::string AwaitChoice() {
    s_.berth.asked.clear();
    std::string node;
    s_.Await("a Node to be chosen", [&] {
      for (const core::Action& action : s_.berth.asked) {
        if (const auto* write = std::get_if<core::PrepareVolumes>(&action))
          node = write->steps.front().node;
      }
      return !node.empty();
    });
    Publish(node, pod_->pod.uid.value);
    return node;
  }

  std::vector<std::string> Refuse(int times) {
    std::vector<std::string> nodes;
    while (std::ssize(nodes) < times) {
      nodes.push_back(AwaitChoice());
      Publish("", pod_->pod.uid.value);
    }
    return nodes;
  }

  Scenario s_;
  LifePtr pod_;
};

TEST_F(Provisioning, EachNodeIsTriedOnceBeforeAnyIsTriedAgain) {
  Begin(PodBuilder("pod"));
  EXPECT_THAT(Refuse(4), testing::UnorderedElementsAre("n1", "n2", "n3", "n4"));
  s_.AwaitTold(pod_, "4 node(s) were refused by the provisioner of persistentvolumeclaim \"data\"");
  EXPECT_THAT(Refuse(2), ElementsAre("n1", "n2"));
}

TEST_F(Provisioning, APooledPodMovesOnToo) {
  Begin(PodBuilder("pod").InPool(100));
  EXPECT_THAT(Refuse(2), ElementsAre("n1", "n2"));
}

TEST_F(Provisioning, AChoiceThatBerthTookBackIsNoRefusal) {
  Begin(PodBuilder("pod"));
  const std::string first = AwaitChoice();
  Publish("", "");
  EXPECT_EQ(AwaitChoice(), first);
}

}  // namespace
}  // namespace berth::sim
