// Runs docs/walk-through.md, on a cluster that does not have Berth yet.

#include <gmock/gmock.h>

#include "e2e/support/fixture.h"
#include "e2e/support/manual.h"

namespace berth::e2e {
namespace {

using ::testing::ContainsRegex;

const std::string kPage = "docs/walk-through.md";

using WalkThrough = ClusterTest;

// Its commands, which must succeed.
std::string Follow(const std::string& heading) {
  return Exec({"bash", "-euo", "pipefail", "-c", "exec 2>&1\n" + CodeIn(kPage, "sh", heading)});
}

TEST_F(WalkThrough, LeadsFromAnEmptyClusterToAJobWithSandboxes) {
  // The test run has done the first step, with the line of the file `clusters`.
  EXPECT_THAT(CodeIn(kPage, "sh", "1. Start an empty cluster"),
              ::testing::HasSubstr("./dev up --helm --no-scheduler\n"));
  ASSERT_EQ(Exec({"helm", "list", "--all-namespaces", "--short"}), "");

  EXPECT_THAT(Follow("2. Install Berth"), ContainsRegex("ok +guard "));
  EXPECT_THAT(Follow("3. See what is free"), ContainsRegex("sandboxes +up +16/16 "));
  Follow("4. Give a team a user");
  const std::string sandbox = Follow("5. Run a sandbox");
  EXPECT_THAT(sandbox, ContainsRegex("(^|\n)Hello from sandbox-"));
  const Output refused = TryExec({"bash", "-c", CodeIn(kPage, "sh", "6. Try to be root")});
  EXPECT_EQ(refused.status, 125);
  EXPECT_THAT(refused.err, ::testing::HasSubstr("whom namespace team does not allow"));
  Await("the sandbox's line in sacct", [] {
    const std::string lines = Follow("7. Find it in Slurm's accounts");
    const auto line =
        ContainsRegex("team/sandbox-[0-9a-f]+ +user2001 +research +sandboxes .*COMPLETED");
    if (!::testing::Value(lines, line)) throw Failure(lines);
    return true;
  });
  EXPECT_THAT(Follow("8. Make sandboxes from a Slurm job"),
              ::testing::HasSubstr("round 1: reward 55\nround 2: reward 110"));
  Dev({"start", "python-client"});
  const auto [job, output] = RunBatchExample({}, "examples/python-sandbox.sbatch");
  EXPECT_EQ(output, "the sandbox is in job " + job + "\n");
  Follow("9. Clean up");
  EXPECT_EQ(Exec({"helm", "list", "--all-namespaces", "--short"}), "");
}

}  // namespace
}  // namespace berth::e2e
