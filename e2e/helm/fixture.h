#pragma once

#include <gmock/gmock.h>

#include "e2e/support/fixture.h"

namespace berth::e2e {

inline const Words kHome = {"--namespace", "berth-system"};

inline Output TryHelm(const Words& arguments) {
  return TryExec(Concat(Concat({"helm"}, arguments), kHome));
}

inline std::string AtHome(const Words& arguments, const std::string& input = "") {
  return Exec(Concat(Concat({"kubectl"}, kHome), arguments), input);
}

// Returns once no pod of an earlier revision is left.
inline void Install(const Words& options = {}) {
  Exec(Concat(Concat({"helm", "upgrade", "--install", "berth", "charts/berth", "--wait", "--values",
                      StateFolder() + "/berth/values.yaml"},
                     kHome),
              options));
  for (const char* name : {"deployment/berth-scheduler", "deployment/berth-webhook"}) {
    AtHome({"rollout", "status", name});
  }
  Await("the old pods to go",
        [] { return !Contains(AtHome({"get", "pods", "-ojson"}), "deletionTimestamp"); });
}

class ChartTest : public ClusterTest {
 protected:
  void SetUp() override {
    ClusterTest::SetUp();
    Defer([] {
      if (HasFailure()) {
        std::cout << AtHome({"get", "pods", "-owide"}) << "\n"
                  << AtHome({"logs", "-lapp.kubernetes.io/part-of=berth", "--all-containers",
                             "--prefix", "--tail=30", "--ignore-errors"})
                  << "\n";
      }
    });
  }

  // The node comes back undrained only if the guard reached the hold Service.
  void RunAndCancelAPodOfUser2001() {
    Create(Pod("p").Sunk("user-id", "2001").Sunk("account", "prod"));
    const Object pod = AwaitRunning("p");
    const Record job = AwaitSacct(JobOf(pod), "RUNNING");
    EXPECT_EQ(job["UID"], "2001");
    EXPECT_EQ(job["Account"], "prod");
    EXPECT_EQ(job["NodeList"], NodeOf(pod));
    EXPECT_THAT(pod["/spec/tolerations"], testing::HasSubstr("sunk.coreweave.com/lock"));
    Exec({"scancel", JobOf(pod)});
    AwaitGone("p");
    Await("the guard to let go", [&] { return Placeholders("p").empty(); });
    EXPECT_THAT(ShowNode(NodeOf(pod))["State"], testing::Not(testing::HasSubstr("DRAIN")));
  }
};

}  // namespace berth::e2e
