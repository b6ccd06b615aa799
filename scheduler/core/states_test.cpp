#include <gmock/gmock.h>

#include <set>
#include <sstream>

#include "bridge/model/file.h"
#include "scheduler/core/allocations/allocation_state.h"
#include "scheduler/core/pods/pod_state.h"

namespace berth::core {
namespace {

template <typename State>
std::set<std::string> ArrowsInTable() {
  std::set<std::string> arrows;
  for (const auto& [from, to] : StateTable<State>::kTransitions) {
    arrows.insert(std::string(NameOfState(from)) + " --> " + std::string(NameOfState(to)));
  }
  return arrows;
}

// Those of the first diagram under that heading, less the ones from and to [*].
std::set<std::string> ArrowsInManual(const std::string& heading) {
  const std::string page = ReadSmallFile("docs/develop/architecture.md").value();
  const std::size_t start = page.find("```mermaid", page.find(heading));
  std::istringstream diagram(page.substr(start, page.find("```\n", start) - start));
  std::set<std::string> arrows;
  for (std::string line; std::getline(diagram >> std::ws, line);) {
    if (line.find("-->") != line.npos && line.find("[*]") == line.npos) {
      arrows.insert(line.substr(0, line.find(':')));
    }
  }
  return arrows;
}

TEST(States, AMoveThatTheTableLacksThrowsAndChangesNothing) {
  Machine state(PodState::kWaiting);
  EXPECT_THAT([&] { state.MoveTo(PodState::kBinding); },
              testing::ThrowsMessage<std::logic_error>("no transition from Waiting to Binding"));
  state.MoveTo(PodState::kPreparing);
  EXPECT_TRUE(state.Is(PodState::kPreparing));
}

TEST(States, TheManualsDiagramsAreTheTables) {
  EXPECT_EQ(ArrowsInManual("## A pod's states"), ArrowsInTable<PodState>());
  EXPECT_EQ(ArrowsInManual("## An allocation's states"), ArrowsInTable<AllocationState>());
}

}  // namespace
}  // namespace berth::core
