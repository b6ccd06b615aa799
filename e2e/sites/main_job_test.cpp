// What Berth is for, on every site.

#include "e2e/sites/fixture.h"

namespace berth::e2e {
namespace {

using MainJob = SiteTest;

TEST_F(MainJob, APodRunsWhereSlurmSaysAndEachEndsTheOther) {
  Create({SlowToStop(OfAUser("served").Sunk("partition", "batch").Sunk("timeout", "2h\n")),
          OfAUser("failing").Request("cpu", "100m").Script("exit 3")});

  const Object served = AwaitRunning("served");
  const std::string job = JobOf(served);
  const Record record = ShowJob(job);
  EXPECT_EQ(record["NodeList"], NodeOf(served));
  EXPECT_EQ(record["Partition"] + " " + record["Account"] + " " + record["TimeLimit"],
            "batch research 02:00:00");
  EXPECT_THAT(record["UserId"], HasSubstr("(2001)"));
  EXPECT_THAT(AwaitLogged("started served"), ContainsRegex("prolog " + job + "\n.*started served"));

  EXPECT_EQ(AwaitJobState(JobOf(AwaitPhase("failing", "Failed")), "FAILED")["ExitCode"], "3:0");

  Exec({"scancel", job});
  EXPECT_THAT(AwaitLogged("epilog " + job),
              ContainsRegex("stopped served\n.*epilog " + job + "\n"));
  AwaitGone("served");
  EXPECT_EQ(AwaitSacct(job, "CANCELLED")["JobName"], Namespace() + "/served");

  const std::string findings = Doctor("user2001");
  EXPECT_THAT(findings, AllOf(ContainsRegex("ok +trial"), ContainsRegex("ok +epilog"),
                              HasSubstr("0 failed, 0 unchecked")));
}

}  // namespace
}  // namespace berth::e2e
