// Whom a pod may be, as its namespace changes.

#include <gmock/gmock.h>

#include "scheduler/sim/pod_builder.h"
#include "scheduler/sim/scenario.h"

namespace berth::sim {
namespace {

void AllowInDefault(Scenario& s, const std::string& users) {
  s.kubernetes.PublishNamespace({"default", {}, {{"berth.slurm/users", users}}});
  s.Wait(Duration(100));
}

TEST(Access, APodWithNoUserGetsNoJobUntilItsNamespaceHasOne) {
  Scenario s;
  AllowInDefault(s, "");
  const LifePtr pod = s.Create(PodBuilder("pod"));
  s.AwaitTold(pod, "kubectl annotate namespace default berth.slurm/users=USER");
  s.Wait(Seconds(100));
  EXPECT_THAT(s.slurm.history, testing::IsEmpty());

  AllowInDefault(s, "2001");
  ASSERT_NE(pod->job, nullptr) << "it waited for its next try";
  EXPECT_EQ(pod->job->job.user_id, 2001U);
}

TEST(Access, TakingAUserAwayEndsQueuedJobsOfEveryKindAndNoRunningPod) {
  Scenario s;
  AllowInDefault(s, "2001,2002");
  const LifePtr running = s.Run(PodBuilder("running").User(2001));
  const LifePtr seated = s.Run(PodBuilder("seated").User(2001).InPool(100));
  s.slurm.limit = [](const Job&) { return "AssocMaxJobsLimit"; };
  std::vector<LifePtr> waiting = s.CreateGang("gang", 2, PodBuilder("").User(2001));
  waiting.push_back(s.Create(PodBuilder("lone").User(2001)));
  waiting.push_back(s.Create(PodBuilder("founder").User(2001).InPool(1000)));
  const LifePtr other = s.Create(PodBuilder("other").User(2002));
  const JobId kept = s.AwaitTold(other, "is pending").links.job;
  s.Wait(Seconds(5));

  AllowInDefault(s, "2002");
  waiting.push_back(s.Create(PodBuilder("guest").User(2001).InPool(100)));
  s.Wait(Seconds(3));
  for (const auto& [id, job] : s.slurm.jobs) {
    EXPECT_TRUE(job->job.state != JobState::kPending || id == kept) << job->job.comment;
  }
  s.slurm.limit = nullptr;
  s.WhileBerthIsDown([] {});
  s.Wait(Seconds(100));
  for (const LifePtr& pod : waiting) {
    EXPECT_TRUE(pod->exists && !pod->job) << pod->pod.name;
    s.AwaitTold(pod, "does not allow");
  }
  for (const LifePtr& pod : {running, seated}) EXPECT_FALSE(pod->pod.deletion_deadline);
  EXPECT_FALSE(s.slurm.Find(kept)->job.Ended());
}

TEST(Access, AJobThatHasStartedIsNotBoundForAUserWhoWasJustTakenAway) {
  Scenario s({.has_prolog = true, .least_prolog = Seconds(10)});
  const LifePtr pod = s.Create(PodBuilder("pod").User(2001));
  s.AwaitTold(pod, "Prolog");
  AllowInDefault(s, "2002");
  s.AwaitEnd(s.LastJob());
  s.AwaitTold(pod, "does not allow");
  EXPECT_EQ(pod->job, nullptr);
}

TEST(Access, ALateMemberDoesNotJoinItsGangAsAUserWhoWasTakenAway) {
  Scenario s;
  const auto gang = s.RunGang("gang", 2, PodBuilder("").User(2001));
  AllowInDefault(s, "2002");
  s.kubernetes.Delete(gang[1]);
  s.AwaitGone(gang[1]);
  const LifePtr late = s.Create(PodBuilder("late").User(2001).InGang("gang", 1));
  s.AwaitTold(late, "does not allow");
  EXPECT_EQ(late->job, nullptr);
  EXPECT_FALSE(gang[0]->pod.deletion_deadline);
}

TEST(Access, AQueuedPieceKeepsItsPlaceWhenAnotherUserIsAdded) {
  Scenario s;
  AllowInDefault(s, "2001");
  const JobPtr blocker = s.FillCluster();
  const LifePtr pod = s.Create(PodBuilder("pod").User(2001).InPool(100));
  const JobId piece = s.AwaitTold(pod, "is pending").links.job;
  AllowInDefault(s, "2001,2002");
  s.slurm.End(blocker, JobState::kCompleted);
  s.AwaitBound(pod);
  EXPECT_EQ(pod->job->job.id, piece);
}

TEST(Access, OneRuleGivesEachOfAThousandNamespacesItsUserWithNoFurtherCall) {
  Site site;
  site.config.namespace_users["user-NAME"].Add("NAME");
  site.min_job_age = Seconds(5);
  Scenario s(site);
  for (std::uint32_t number = 0; number < 1000; ++number) {
    s.world.users[{fmt::format("u{}", number)}] = {3000 + number, 100};
    s.kubernetes.PublishNamespace({fmt::format("user-u{}", number)});
  }
  s.Wait(Seconds(1));
  for (std::uint32_t number = 0; number < 1000; ++number) {
    for (const int look_ups : {1, 0}) {
      s.berth.asked.clear();
      const LifePtr pod = s.Create(PodBuilder("pod").In(fmt::format("user-u{}", number)).Grace({}));
      s.AwaitBound(pod);
      ASSERT_EQ(pod->job->job.user_id, 3000 + number);
      ASSERT_EQ(s.Count<core::SubmitJob>(), 1);
      ASSERT_EQ(s.Count<core::BindPod>(), 1);
      ASSERT_EQ(s.Count<core::ExplainPod>() + s.Count<core::ReadOwner>(), 0);
      ASSERT_EQ(s.Count<core::LookUpName>(), look_ups) << "only a user's first pod needs one";
      s.kubernetes.Stop(pod, 0);
      s.AwaitEnd(pod->job);
      s.kubernetes.Remove(pod);
    }
  }
}

}  // namespace
}  // namespace berth::sim
