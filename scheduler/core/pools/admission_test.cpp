// Which pods get a seat on a piece that is there, and that no pod holds up others.

#include <gmock/gmock.h>

#include "scheduler/sim/scenario.h"

namespace berth::sim {
namespace {

PodBuilder Pooled(std::string name) { return PodBuilder(std::move(name)).InPool(100); }

TEST(Lines, APodThatAnothersAntiAffinityRepelsHoldsUpNoOther) {
  for (const bool repeller_is_first : {true, false}) {
    Scenario s;
    const auto run_repeller = [&] { s.Run(PodBuilder("repeller").RepellingNoisyPods("site")); };
    if (repeller_is_first) run_repeller();
    s.slurm.limit = [](const Job& job) {
      return job.comment.find("key=pool-") == std::string::npos ? "" : "AssocMaxJobsLimit";
    };
    const LifePtr noisy = s.Create(Pooled("noisy").Label("noisy", "yes"));
    const auto quiet = s.CreateMany(3, Pooled(""));
    s.Wait(Seconds(5));
    if (!repeller_is_first) run_repeller();
    s.slurm.limit = {};
    s.Sbatch(1, 1);
    for (const LifePtr& pod : quiet) s.AwaitBound(pod);
    s.AwaitTold(noisy, "anti-affinity");
  }
}

TEST(Admission, APieceTakesNoPodWhereSlurmWouldStartNoJob) {
  const auto reserve_in = [](Seconds delay) {
    return [=](Scenario& s) {
      s.slurm.Reserve({"n1"}, s.timeline.Now() + delay, s.timeline.Now() + delay + Seconds(600));
    };
  };
  const std::function<void(Scenario&)> closures[] = {
      reserve_in(Seconds(0)),
      reserve_in(Seconds(86'400)),
      [](Scenario& s) { s.slurm.Drain("n1", "maintenance"); },
      [](Scenario& s) { s.slurm.nodes.at("n1").partitions = {"east"}; },
      [](Scenario& s) { s.slurm.partitions[0].up = false; },
      [](Scenario& s) { s.slurm.partitions[0].access.deny_accounts = {"research"}; },
      [](Scenario& s) { s.slurm.partitions[0].max_minutes = 5; }};
  for (const auto& close : closures) {
    Scenario s({.has_partitions = true});
    const LifePtr first = s.Run(Pooled("first"));
    ASSERT_EQ(s.Run(Pooled("second"))->job, first->job);
    close(s);
    s.Wait(Seconds(3));
    EXPECT_NE(s.Run(Pooled("third"))->job, first->job);
    EXPECT_FALSE(first->pod.Ending());
  }
}

TEST(Admission, APodThatEndsBeforeAReservationBeginsIsSeated) {
  Scenario s;
  const LifePtr first = s.Run(Pooled("first").Minutes(10));
  s.slurm.Reserve({"n1"}, s.timeline.Now() + Seconds(700), s.timeline.Now() + Seconds(9000));
  s.Wait(Seconds(3));
  EXPECT_EQ(s.Run(Pooled("second").Minutes(10))->job, first->job);
}

TEST(Lines, AFounderThatIsDeletedWhileItsRequestIsTestedAgainHoldsUpNoOther) {
  Scenario s;
  s.slurm.refusal = [](const JobRequest&, bool) { return "MaxJobCount"; };
  const auto pods = s.CreateMany(2, Pooled(""));
  s.HoldBack<core::RetestJob>();
  s.Await("the test", [&] { return s.Count<core::RetestJob>() > 0; });
  s.kubernetes.Delete(pods[0]);
  s.Wait(Seconds(5));
  s.slurm.refusal = {};
  s.ReleaseAll();
  s.AwaitBound(pods[1]);
}

}  // namespace
}  // namespace berth::sim
