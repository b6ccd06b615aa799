// A reservation that is still ahead keeps no pod waiting that names no time limit.

#include <gmock/gmock.h>

#include "scheduler/sim/scenario.h"

namespace berth::sim {
namespace {

using std::chrono::hours;
using std::chrono::minutes;

class ReservationAhead : public testing::Test {
 protected:
  Time ReserveIn(Duration delay, std::vector<std::string> nodes = {"n1", "n2", "n3", "n4"}) {
    const Time start = s_.timeline.ThisSecond() + delay;
    s_.slurm.Reserve(std::move(nodes), start, start + minutes(5));
    s_.Wait(Seconds(2));
    return start;
  }

  void ExpectToRunUntil(const LifePtr& pod, Time start) {
    s_.AwaitBound(pod);
    s_.AwaitEvent(pod, "its nodes are reserved from " + FormatTime(start));
    EXPECT_LT(pod->job->job.end.value(), start);
    EXPECT_GT(pod->job->job.end.value(),
              start - minutes(start - pod->bound_at > hours(24) ? 62 : 12));
  }

  Scenario s_;
};

TEST_F(ReservationAhead, EveryKindOfPodRunsUntilIt) {
  const Time start = ReserveIn(hours(30 * 24));
  ExpectToRunUntil(s_.Create(PodBuilder("lone")), start);
  EXPECT_EQ(s_.Count<core::SubmitJob>(), 1);
  ExpectToRunUntil(s_.Create(PodBuilder("unlimited").Minutes(0)), start);
  for (const LifePtr& pod : s_.CreateMany(2, PodBuilder("").InPool(100)))
    ExpectToRunUntil(pod, start);
  for (const LifePtr& pod : s_.CreateGang("gang", 2, PodBuilder(""))) ExpectToRunUntil(pod, start);
}

TEST_F(ReservationAhead, APodGetsTheLongestTimeThatANodeHas) {
  ReserveIn(hours(1), {"n1", "n2"});
  EXPECT_FALSE(s_.Run(PodBuilder("free"))->job->job.end);
  const Time later = ReserveIn(hours(9), {"n3", "n4"});
  ExpectToRunUntil(s_.Create(PodBuilder("cut")), later);
}

TEST_F(ReservationAhead, ALimitThatThePodNamesIsKept) {
  ReserveIn(hours(1));
  s_.AwaitTold(s_.Create(PodBuilder("long").Minutes(90)), "is pending");
  EXPECT_FALSE(s_.LastJob()->submission.request.cut_minutes);
}

TEST_F(ReservationAhead, AQueuedJobIsCutAsItWaitsAndKeepsItsPlace) {
  const JobPtr blocker = s_.FillCluster();
  const LifePtr pod = s_.Create(PodBuilder("pod"));
  s_.AwaitTold(pod, "is pending");
  const JobPtr job = s_.LastJob();
  const Time start = ReserveIn(hours(2));
  s_.Wait(minutes(10));
  s_.WhileBerthIsDown([] {});
  s_.Wait(minutes(10));
  s_.slurm.End(blocker, JobState::kCompleted);
  ExpectToRunUntil(pod, start);
  EXPECT_EQ(pod->job, job);
  EXPECT_LT(s_.Count<core::AmendJob>(), 15);
}

TEST_F(ReservationAhead, AJobThatMissesItsChanceGetsItsWholeTimeAfterwards) {
  const JobPtr blocker = s_.FillCluster();
  const Time start = ReserveIn(minutes(20));
  const LifePtr pod = s_.Create(PodBuilder("pod"));
  s_.Wait(minutes(18));
  s_.slurm.End(blocker, JobState::kCompleted);
  s_.AwaitBound(pod);
  EXPECT_GT(pod->bound_at, start);
  EXPECT_FALSE(pod->job->job.end);
}

TEST_F(ReservationAhead, AQosThatAllowsLessGivesItsOwnLimit) {
  ReserveIn(hours(30 * 24));
  s_.slurm.refusal = [](const JobRequest& request, bool) {
    return request.cut_minutes ? "QOSMaxWallDurationPerJobLimit" : "";
  };
  s_.AwaitTold(s_.Create(PodBuilder("pod")), "is pending");
  EXPECT_EQ(s_.slurm.refused_submissions, 1);
}

}  // namespace
}  // namespace berth::sim
