// Spark's own driver makes and deletes the pods. Their image only stands in for an executor.

#include <gmock/gmock.h>

#include "e2e/support/fixture.h"

namespace berth::e2e {
namespace {

using Spark = ClusterTest;

TEST_F(Spark, ItsExecutorsGetJobsAndLoseThem) {
  Defer([] { TryDev({"stop", "spark"}); });
  Dev({"start", "spark", "--conf", "spark.kubernetes.namespace=" + Namespace(), "--conf",
       "spark.kubernetes.scheduler.name=slurm-scheduler"});
  Await("Spark to make its two executors", [&] { return Pods("spark-role=executor").size() == 2; });
  Words jobs;
  for (const Object& pod : Pods("spark-role=executor")) {
    jobs.push_back(JobOf(AwaitRunning(pod["/metadata/name"])));
    EXPECT_THAT(ShowJob(jobs.back())["AllocTRES"], testing::StartsWith("cpu=1,mem=1408M"));
  }
  EXPECT_NE(jobs[0], jobs[1]);

  TryDev({"stop", "spark"});
  for (const std::string& job : jobs) AwaitJobState(job, "COMPLETED");
  Await("the pods to be gone", [&] { return Pods().empty(); });
}

}  // namespace
}  // namespace berth::e2e
