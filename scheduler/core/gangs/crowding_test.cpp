// Members share nodes where there are too few for one each.

#include <gmock/gmock.h>

#include "scheduler/sim/scenario.h"

namespace berth::sim {
namespace {

using testing::ElementsAre;

class Crowding : public testing::Test {
 protected:
  // It selects the value of the label `key`, if there is one.
  LifePtr CreateMember(std::size_t rank, const std::string& key, const std::string& value,
                       int cpus = 1) {
    Pod pod = PodBuilder(fmt::format("m{}-{}", rank, created_++)).Cpus(cpus).InGang("gang", rank);
    if (!value.empty()) pod.node_selector[key] = value;
    return s_.Create(pod);
  }

  void CreateGang(const std::string& key, const std::vector<std::string>& values, int cpus = 1) {
    s_.kubernetes.owners["gang"].quorum.size = values.size();
    for (const std::string& value : values)
      gang_.push_back(CreateMember(gang_.size(), key, value, cpus));
  }

  std::vector<std::string> NodesOnceBound() {
    std::vector<std::string> nodes;
    for (const LifePtr& member : gang_) {
      s_.AwaitBound(member);
      EXPECT_EQ(member->job, gang_.front()->job);
      nodes.push_back(member->pod.node_name);
    }
    return nodes;
  }

  Scenario s_;
  std::vector<LifePtr> gang_;
  int created_ = 0;
};

TEST_F(Crowding, MembersThatArePinnedToOneHostShareItAndSoDoTheirReplacements) {
  CreateGang("host", {"n4", "n2", "n4", "n2"});
  EXPECT_THAT(NodesOnceBound(), ElementsAre("n4", "n2", "n4", "n2"));
  EXPECT_EQ(gang_[0]->job->job.total.cpus, 4);
  EXPECT_EQ(gang_[0]->pod.annotations.at("berth.slurm/nodes"), "n4,n2");

  s_.WhileBerthIsDown([] {});
  s_.kubernetes.Delete(gang_[0]);
  s_.kubernetes.Delete(gang_[1]);
  gang_[0] = CreateMember(0, "host", "n4");
  gang_[1] = CreateMember(1, "host", "n2");
  EXPECT_THAT(NodesOnceBound(), ElementsAre("n4", "n2", "n4", "n2"));
}

TEST_F(Crowding, OnlyTheMembersThatLackNodesShare) {
  CreateGang("zone", {"west", "west", "west", "east", "east"});
  EXPECT_THAT(NodesOnceBound(), ElementsAre("n3", "n3", "n4", "n1", "n2"));
}

TEST_F(Crowding, SmallMembersUseNoMoreNodesThanHelps) {
  CreateGang("", std::vector<std::string>(6));
  EXPECT_THAT(NodesOnceBound(), ElementsAre("n1", "n1", "n2", "n2", "n3", "n3"));
  EXPECT_EQ(gang_[0]->job->job.total.cpus, 6);
}

TEST_F(Crowding, MembersThatWouldNotFitAreToldWhoseRuleIsInTheWay) {
  CreateGang("host", {"", "n1", "n1"}, 3);
  s_.AwaitTold(gang_[0], "Member m1-1 rules out 3 that others could use: node(s) didn't match");
}

}  // namespace
}  // namespace berth::sim
