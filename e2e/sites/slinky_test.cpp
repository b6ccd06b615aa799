// A controller that knows users only from their credentials.

#include "e2e/sites/fixture.h"

namespace berth::e2e {
namespace {

using Slinky = SiteTest;

TEST_F(Slinky, UsersAndGroupsGoByName) {
  Create({Pod("named").Slinky("user-id", "user2001").Slinky("group-id", "lab"),
          Pod("mistyped").Slinky("user-id", "user2010")});
  const Record job = ShowJob(JobOf(AwaitBound("named")));
  EXPECT_THAT(job["UserId"] + job["GroupId"], ContainsRegex(R"(\(2001\).*\(3000\))"));
  EXPECT_THAT(AwaitUnscheduled("mistyped", "knows no such user"), HasSubstr("slurm.users"));
  EXPECT_EQ(JobsMade(), 1U);
}

TEST_F(Slinky, AnUnknownUidIsRefusedOnceWithTheFix) {
  Create(Pod("first").Sunk("user-id", "3001"));
  EXPECT_THAT(AwaitUnscheduled("first", "user-id 3001, which is unknown"),
              HasSubstr("slurm.users"));
  Create(Pod("second").Sunk("user-id", "3001"));
  AwaitUnscheduled("second", "user-id 3001, which is unknown");
  EXPECT_EQ(JobsMade(), 1U);
  EXPECT_THAT(Doctor("3001"), ContainsRegex("warning +users +Berth does not know"));
}

}  // namespace
}  // namespace berth::e2e
