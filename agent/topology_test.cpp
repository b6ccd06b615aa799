#include "agent/topology.h"

#include <gmock/gmock.h>

#include <cstdlib>

namespace berth::agent {
namespace {

using testing::ElementsAre;

// In hwloc's own notation.
Topology Written(const char* description) {
  setenv("HWLOC_SYNTHETIC", description, 1);
  Topology topology = ReadTopology().value();
  unsetenv("HWLOC_SYNTHETIC");
  return topology;
}

// Two sockets of four cores with two threads each, as three kinds of firmware number them.
constexpr const char* kSiblingsLast =
    "pack:2 core:4 pu:2(indexes=0,8,1,9,2,10,3,11,4,12,5,13,6,14,7,15)";
constexpr const char* kSocketsAlternate =
    "pack:2 core:4 pu:2(indexes=0,8,2,10,4,12,6,14,1,9,3,11,5,13,7,15)";
constexpr const char* kSiblingsAdjacent = "pack:2 core:4 pu:2";

TEST(Topology, ACoreIsBothOfItsThreadsAndSocketsComeInTurn) {
  const Pinning across_sockets{{1, 4}, 2};
  EXPECT_THAT(CpusOf(across_sockets, Written(kSiblingsLast)), ElementsAre(1, 4, 9, 12));
  EXPECT_THAT(CpusOf(across_sockets, Written(kSocketsAlternate)), ElementsAre(1, 2, 9, 10));
  EXPECT_THAT(CpusOf(across_sockets, Written(kSiblingsAdjacent)), ElementsAre(2, 3, 8, 9));
}

TEST(Topology, DifferentCoresNeverShareACpu) {
  for (const char* description : {kSiblingsLast, kSocketsAlternate, kSiblingsAdjacent}) {
    const Topology topology = Written(description);
    for (const std::uint32_t threads : {2, 0}) {
      std::multiset<std::uint32_t> all;
      for (std::uint32_t core = 0; core < (threads == 2 ? 8 : 16); ++core)
        all.merge(CpusOf({{core}, threads}, topology));
      EXPECT_EQ(all.size(), 16U);
      EXPECT_EQ(std::set(all.begin(), all.end()).size(), 16U);
    }
  }
}

TEST(Topology, ANodeThatDeclaresOtherThanItHasIsMappedAsSlurmdDoes) {
  const Topology topology = Written(kSiblingsLast);
  EXPECT_THAT(CpusOf({{1, 4}, 1}, topology), ElementsAre(1, 4));
  EXPECT_THAT(CpusOf({{9}, 4}, topology), ElementsAre(1, 9));
}

}  // namespace
}  // namespace berth::agent
