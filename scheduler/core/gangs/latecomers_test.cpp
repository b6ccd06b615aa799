// A gang that has lost a member is whole again within a bounded time, in its job or in a new one.

#include <gmock/gmock.h>

#include "scheduler/sim/scenario.h"

namespace berth::sim {
namespace {

using Members = std::vector<LifePtr>;

// As its controller does: makes each member again once it is gone, until all are bound.
void AwaitWhole(Scenario& s, Members& members, const std::vector<Pod>& templates) {
  members.resize(templates.size());
  s.Await("the gang to be whole", [&] {
    bool whole = true;
    for (std::size_t i = 0; i < members.size(); ++i) {
      if (!members[i] || !members[i]->exists) members[i] = s.Create(templates[i]);
      whole = whole && members[i]->job && !members[i]->pod.Ending();
    }
    return whole;
  });
  s.Wait(Seconds(3));
}

std::vector<Pod> WorkerSet(int size, int worker_cpus) {
  std::vector<Pod> pods;
  for (int index = 0; index < size; ++index) {
    pods.push_back(PodBuilder(fmt::format("llm-{}", index))
                       .InLeaderWorkerSet("llm", index, size)
                       .Cpus(index == 0 ? 1 : worker_cpus));
  }
  return pods;
}

std::vector<Pod> TwoOfAJob(Scenario& s) {
  s.kubernetes.owners["job"].quorum.size = 2;
  return {PodBuilder("job-0").InGang("job", 0), PodBuilder("job-1").InGang("job", 1)};
}

TEST(Latecomers, ARolloutThatTheOldJobCannotCarryEndsInANewJob) {
  for (const std::vector<Pod>& revision : {WorkerSet(2, 2), WorkerSet(3, 1)}) {
    Scenario s;
    Members members;
    AwaitWhole(s, members, WorkerSet(2, 1));
    const JobPtr old = members[0]->job;
    s.kubernetes.Delete(members[0]);
    s.AwaitGone(members[0]);
    members[0] = s.Run(revision[0]);
    s.kubernetes.Delete(members[1]);
    AwaitWhole(s, members, revision);
    for (const LifePtr& member : members) EXPECT_EQ(member->job, s.LastJob());
    EXPECT_NE(s.LastJob(), old);
  }
}

TEST(Latecomers, AGangWhoseSeatIsOnANodeThatTakesNoPodStartsAnew) {
  const std::function<void(Scenario&)> closures[] = {
      [](Scenario& s) { s.kubernetes.SetCordon("n2", true); },
      [](Scenario& s) { s.slurm.Drain("n2", "maintenance"); },
      [](Scenario& s) {
        s.slurm.Reserve({"n2"}, s.timeline.Now(), s.timeline.Now() + Seconds(9000));
      },
      [](Scenario& s) { s.kubernetes.CutOffKubelet("n2"); }};
  for (const auto& close : closures) {
    Scenario s;
    Members members;
    AwaitWhole(s, members, TwoOfAJob(s));
    const LifePtr survivor = members[0];
    close(s);
    s.Wait(Seconds(3));
    s.kubernetes.Delete(members[1]);
    members[1] = s.Create(TwoOfAJob(s)[1]);
    s.AwaitTold(members[1], "starts the gang anew");
    AwaitWhole(s, members, TwoOfAJob(s));
    s.AwaitEvent(survivor, "GangNotBound");
    EXPECT_THAT(members[1]->job->granted, testing::Not(testing::Contains("n2")));
  }
}

TEST(Latecomers, TheRestStayIfTheSeatOpensSoonOrNoNewJobCouldRun) {
  for (const bool only_seat : {false, true}) {
    Scenario s;
    const Members members = s.RunGang("job", 2, PodBuilder(""));
    for (const char* node : {"n2", "n3", "n4"}) s.kubernetes.SetCordon(node, only_seat);
    s.kubernetes.SetCordon("n2", true);
    s.kubernetes.Delete(members[1]);
    s.AwaitGone(members[1]);
    const LifePtr again = s.Create(TwoOfAJob(s)[1]);
    s.Wait(Seconds(only_seat ? 300 : 5));
    s.kubernetes.SetCordon("n2", false);
    s.AwaitBound(again);
    EXPECT_EQ(again->job, members[0]->job);
  }
}

TEST(Latecomers, AHalfBoundGangGivesItsNodesBackInTheEndEvenIfNoNewJobCouldRun) {
  Scenario s;
  const Members members = s.RunGang("job", 2, PodBuilder(""));
  for (const char* node : {"n2", "n3", "n4"}) s.kubernetes.SetCordon(node, true);
  s.kubernetes.Delete(members[1]);
  s.AwaitGone(members[1]);
  s.AwaitTold(s.Create(TwoOfAJob(s)[1]), "starts the gang anew");
  s.Wait(Seconds(590));
  EXPECT_FALSE(members[0]->pod.Ending());
  s.AwaitEvent(members[0], "GangNotBound");
}

TEST(Latecomers, AQueuedJobShrinksWhenMembersOnTheirOwnJobsMakeUpMoreOfTheMinimum) {
  Scenario s;
  s.kubernetes.owners["group"].quorum.size = 3;
  const PodBuilder member = PodBuilder("").InPodGroup("group").Cpus(kNodeSize.cpus);
  const Members first = s.CreateMany(4, member);
  s.AwaitBound(first[3]);
  const LifePtr queued_alone = s.CreateMany(1, member).front();
  s.AwaitTold(queued_alone, "is pending");
  for (const char* node : {"n1", "n2", "n3"}) s.slurm.Drain(node, "maintenance");
  s.slurm.End(first[0]->job, JobState::kPreempted);
  for (const int rank : {0, 1, 2}) s.AwaitGone(first[rank]);
  const Members again = s.CreateMany(2, member);
  s.AwaitTold(again[1], "is pending");
  s.slurm.Undrain("n1");
  s.AwaitBound(queued_alone);
  s.slurm.Undrain("n2");
  s.AwaitBound(again[0]);
  EXPECT_EQ(again[0]->pod.node_name, "n2");
}

TEST(Latecomers, AGroupThatIsMadeAnewDoesNotStartInPartOnItsOldJob) {
  Scenario s;
  s.kubernetes.owners["group"].quorum.size = 2;
  const PodBuilder member = PodBuilder("").InPodGroup("group");
  const Members old = s.CreateMany(2, member);
  s.AwaitBound(old[1]);
  old[1]->uses_whole_grace_period = true;
  for (const LifePtr& life : old) s.kubernetes.Delete(life);
  const LifePtr small = s.Create(PodBuilder(member).Named("small"));
  const LifePtr large = s.Run(PodBuilder(member).Named("large").Cpus(2));
  s.AwaitBound(small);
  EXPECT_EQ(small->job, large->job);
}

TEST(Latecomers, AGangWhoseEmptySeatWasTakenAwayWhileBerthWasDownStartsAnew) {
  Scenario s;
  Members members;
  AwaitWhole(s, members, TwoOfAJob(s));
  const JobPtr old = members[0]->job;
  s.kubernetes.Delete(members[1]);
  s.AwaitGone(members[1]);
  s.WhileBerthIsDown([&] { s.slurm.Shrink(old, "n2"); });
  std::vector<Pod> larger = TwoOfAJob(s);
  larger[1] = PodBuilder(larger[1]).Cpus(2);
  AwaitWhole(s, members, larger);
  EXPECT_NE(members[0]->job, old);
}

TEST(Latecomers, NeitherAStrayNorAnInvalidPodEndsAGang) {
  Scenario s;
  Members members;
  AwaitWhole(s, members, WorkerSet(2, 1));
  s.Create(PodBuilder(WorkerSet(2, 2)[1]).Named("stray"));
  s.Wait(Seconds(60));
  EXPECT_FALSE(members[0]->pod.Ending());

  Scenario other;
  const Members of_job = other.RunGang("job", 2, PodBuilder(""));
  other.kubernetes.Delete(of_job[1]);
  other.Create(PodBuilder(TwoOfAJob(other)[1]).Annotate("sunk.coreweave.com/timeout", "soon"));
  other.Wait(Seconds(60));
  EXPECT_FALSE(of_job[0]->pod.Ending());
}

TEST(Latecomers, AMemberOfAGangThatHasOnlyAMinimumGetsAJobOfItsOwn) {
  Scenario s;
  s.kubernetes.owners["group"].quorum.size = 2;
  const Members members = s.CreateMany(2, PodBuilder("").InPodGroup("group"));
  s.AwaitBound(members[1]);
  s.kubernetes.SetCordon(members[1]->pod.node_name, true);
  s.kubernetes.Delete(members[1]);
  EXPECT_NE(s.Run(PodBuilder("again").InPodGroup("group"))->job, members[0]->job);
  EXPECT_FALSE(members[0]->pod.Ending());
}

TEST(Latecomers, AMemberThatQueuesAloneReturnsOnlyOnceItsSeatIsOpenAgain) {
  Scenario s;
  s.kubernetes.owners["group"].quorum.size = 2;
  const PodBuilder member = PodBuilder("again").InPodGroup("group").Cpus(kNodeSize.cpus);
  const Members members = s.CreateMany(2, member);
  s.AwaitBound(members[1]);
  s.Sbatch(kNodeSize.cpus, 2);
  const std::string node = members[1]->pod.node_name;
  s.slurm.Reserve({node}, s.timeline.Now(), s.timeline.Now() + Seconds(9000));
  s.Wait(Seconds(30));
  s.kubernetes.Delete(members[1]);
  const LifePtr again = s.Create(member);
  s.AwaitTold(again, "is pending");
  const JobPtr queued = s.LastJob();
  s.Wait(Seconds(60));
  EXPECT_FALSE(queued->job.Ended());
  s.slurm.EndReservations();
  s.AwaitBound(again);
  EXPECT_EQ(again->job, members[0]->job);
}

TEST(Latecomers, MembersThatRepelEachOtherDoNotCountAgainstTheNewJob) {
  Scenario s;
  s.kubernetes.owners["job"].quorum.size = 3;
  std::vector<Pod> templates;
  for (const int rank : {0, 1, 2}) {
    templates.push_back(PodBuilder(fmt::format("job-{}", rank))
                            .InGang("job", rank)
                            .Label("noisy", "yes")
                            .RepellingNoisyPods("host"));
  }
  Members members;
  AwaitWhole(s, members, templates);
  s.kubernetes.SetCordon("n3", true);
  s.kubernetes.Delete(members[2]);
  AwaitWhole(s, members, templates);
  EXPECT_THAT(members[2]->job->granted, testing::Contains("n4"));
}

}  // namespace
}  // namespace berth::sim
