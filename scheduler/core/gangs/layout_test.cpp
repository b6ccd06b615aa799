#include "scheduler/core/gangs/layout.h"

#include <gmock/gmock.h>
#include <rapidcheck.h>

namespace berth::core {
namespace {

Part Member(std::int64_t millicpus, std::uint32_t gpus = 0) { return {{millicpus, 1 << 20}, gpus}; }

std::vector<Part> WithWorkers(Part head, int count, Part worker) {
  std::vector<Part> members(count + 1, worker);
  members.front() = head;
  return members;
}

std::uint32_t NodesFor(const std::vector<Part>& members, const NodeLimits& limits = {}) {
  return LayoutsOf(members, limits, [](std::size_t, std::size_t) { return true; }).at(0).nodes;
}

TEST(Layouts, AHeadSitsBesideAWorkerUnlessThatReservesMore) {
  EXPECT_EQ(NodesFor(WithWorkers(Member(4000), 10, Member(2000, 8))), 10U);
  EXPECT_EQ(NodesFor(WithWorkers(Member(100), 10, Member(1500))), 10U);
  EXPECT_EQ(NodesFor(WithWorkers(Member(4000), 10, Member(2000))), 11U);
  EXPECT_EQ(NodesFor(WithWorkers(Member(4000), 10, Member(2000)), {.whole_nodes = true}), 10U);
}

TEST(Layouts, TheNodesAreAMultipleOfTheSegment) {
  EXPECT_EQ(NodesFor(WithWorkers(Member(100), 4, Member(1000, 4)), {.segment = 2}), 4U);
  EXPECT_EQ(NodesFor(WithWorkers(Member(100), 3, Member(1000, 4)), {.segment = 2}), 4U);
}

TEST(Layouts, EveryOneKeepsTheLimitsAndTheRulesAndHoldsItsMembers) {
  EXPECT_TRUE(rc::check([] {
    std::vector<Part> members(*rc::gen::inRange(1, 12));
    for (Part& it : members)
      it = Member(*rc::gen::element(100, 1000, 2500), *rc::gen::inRange(0, 3));
    NodeLimits limits{.least = *rc::gen::inRange(1U, 6U)};
    if (*rc::gen::arbitrary<bool>()) limits.most = limits.least + *rc::gen::inRange(0U, 6U);
    const std::size_t modulus = *rc::gen::inRange(2, 20);
    const auto may_share = [&](std::size_t a, std::size_t b) { return (a + b) % modulus != 0; };

    const std::vector<Layout> layouts = LayoutsOf(members, limits, may_share);
    RC_ASSERT(!layouts.empty() || limits.most.value_or(UINT32_MAX) < members.size());
    for (const Layout& layout : layouts) {
      RC_ASSERT(limits.least <= layout.nodes && layout.nodes <= limits.most.value_or(UINT32_MAX));
      for (std::size_t a = 0; a < members.size(); ++a) {
        Part load;
        for (std::size_t b = 0; b < members.size(); ++b) {
          if (layout.parts[a].place != layout.parts[b].place) continue;
          RC_ASSERT(a == b || may_share(a, b));
          load = {load.portion + members[b].portion, load.gpus + members[b].gpus};
        }
        RC_ASSERT(layout.parts[a].place < layout.nodes && load.gpus <= layout.per_node.gpus);
        RC_ASSERT(load.portion.FitsIn(Portion::Of(layout.per_node)));
      }
    }
  }));
}

}  // namespace
}  // namespace berth::core
