// Anybody on a compute node can call the hold endpoint.

#include "e2e/faults/fixture.h"

namespace berth::e2e {
namespace {

class HoldEndpoint : public FaultTest {
 protected:
  // The body and the status code.
  static std::string Ask(const std::string& path, const Words& options = {}) {
    return Exec(Concat({"--node", "n1", "curl", "-sS", "--max-time", "30", "--write-out",
                        "%{http_code}", "http://control:8081" + path},
                       options));
  }
};

TEST_F(HoldEndpoint, AnswersOneWordAndChangesNothing) {
  const std::string job = Run(Pod("pod"));
  const std::string path = "/v1/hold/" + GetPod("pod")["/metadata/uid"] + "/" + job;
  EXPECT_EQ(Ask(path), "wait\n200");
  // Without the pod's uid, a job that exists cannot be told from one that does not.
  EXPECT_EQ(Ask("/v1/hold/guess/" + job), Ask("/v1/hold/guess/999999"));
  for (const std::string other : {"/", "/metrics", "/v1/hold/", "/v1/hold/a/b", "/v1/hold/A/1"}) {
    EXPECT_EQ(Ask(other), "unknown\n404") << other;
  }
  EXPECT_EQ(Ask(path, {"--request", "DELETE"}), "unknown\n404");
  EXPECT_THAT(Ask(path, {"--data", "body"}), testing::EndsWith("413"));
  EXPECT_THAT(Ask("/" + std::string(2000, 'a')), testing::EndsWith("431"));
  ExpectUnharmed("pod", job);
}

TEST_F(HoldEndpoint, StandsAFloodOfBadRequestsAndSilentConnections) {
  const std::string job = Run(OnN1("pod"));
  const std::string path = "/v1/hold/" + GetPod("pod")["/metadata/uid"] + "/" + job;
  const double calls_before = Metric("berth_slurm_calls_total");
  Exec({"curl", "-sS", "http://127.0.0.1:8081" + path + "?[1-2000]",
        "http://127.0.0.1:8081/v1/hold/guess/[1-2000]", "http://127.0.0.1:8081/junk/[1-2000]"});
  EXPECT_LT(Metric("berth_slurm_calls_total") - calls_before, 1000) << "requests reach Slurm";
  ExpectUnharmed("pod", job);

  // More than it keeps open at once.
  const Process silent(InCluster(
      {"bash", "-c",
       "for _ in {1..700}; do exec {fd}<>/dev/tcp/127.0.0.1/8081; done; echo open; sleep 100"}));
  Await("the connections", [&] { return !silent.OutputSoFar().out.empty(); });
  EXPECT_EQ(Ask(path), "wait\n200");
  Exec({"scancel", job});
  AwaitGone("pod");
}

}  // namespace
}  // namespace berth::e2e
