// A rate limit, and memory that Slurm does not count.

#include "e2e/sites/fixture.h"

namespace berth::e2e {
namespace {

using Sunk = SiteTest;

TEST_F(Sunk, AThrottledUserIsToldAndHoldsNobodyElseBack) {
  // Once the bucket is empty, the burst cannot finish while this test runs.
  ReconfigureSlurm(
      {"SlurmctldParameters=rl_enable,rl_bucket_size=3,rl_refill_rate=1,rl_refill_period=3",
       "KillWait=31"});
  AwaitKillWaitRead(31);
  std::vector<Pod> burst;
  for (int i = 10; i < 60; ++i)
    burst.push_back(OfAUser("burst-" + std::to_string(i)).Sunk("priority", "0"));
  Create(burst);
  AwaitUnscheduled("burst-59", "Slurm has throttled user-id 2001");
  Create(Pod("other").Sunk("user-id", "2002"));
  AwaitBound("other");
  EXPECT_LT(JobsMade(), 30U);
  EXPECT_THAT(Exec({"curl", "-sS", "http://127.0.0.1:8080/readyz"}), Not(HasSubstr("Slurm")));
}

TEST_F(Sunk, PodsFitByTheKubeletsMemoryWhateverTheNodeLinesSay) {
  // n1 has no RealMemory. Each of the others needs more than half of what a kubelet has.
  const std::string room = ApiGet("/api/v1/nodes/n3")["/status/allocatable/memory"];
  const std::string most = std::to_string(std::stoll(room) * 2 / 3) + "Ki";
  Create({OfAUser("small").Sunk("required-nodes", "n1"),
          OfAUser("first").Sunk("partition", "batch").Request("memory", most),
          OfAUser("second").Sunk("partition", "batch").Request("memory", most)});
  AwaitBound("small");
  EXPECT_NE(NodeOf(AwaitBound("first")), NodeOf(AwaitBound("second")));
  EXPECT_EQ(JobsMade(), 3U);
  EXPECT_THAT(Doctor("2001"),
              AllOf(ContainsRegex("warning +memory"), ContainsRegex("warning +rate-limit")));
}

TEST_F(Sunk, UnderNoHoldAPodStillWaitsForTheProlog) {
  ReconfigureSlurm({"PrologFlags=Alloc,NoHold", "KillWait=31"});
  AwaitKillWaitRead(31);
  ExpectBoundOnlyAfterTheProlog();
}

}  // namespace
}  // namespace berth::e2e
