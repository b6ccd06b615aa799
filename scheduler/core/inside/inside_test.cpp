// Where sandboxes run: inside their parent, beside it, or anywhere.

#include <gmock/gmock.h>

#include "scheduler/sim/scenario.h"

namespace berth::sim {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::SizeIs;

class Parents : public testing::Test {
 protected:
  explicit Parents(Site site = {.has_partitions = true}) : s_(std::move(site)) {}

  JobPtr Start(std::uint32_t cpus, std::uint32_t nodes = 1,
               std::optional<std::uint32_t> minutes = {}) {
    parent_ = s_.slurm.Submit({.request = {.time_limit_minutes = minutes,
                                           .min_nodes = nodes,
                                           .cpus = cpus,
                                           .memory_mib = 1024,
                                           .gpus = 1},
                               .kind = PlaceholderKind::kBatch,
                               .comment = "mine"});
    s_.Await("the parent to run", [&] { return parent_->was_ready; });
    return parent_;
  }

  LifePtr Create(PodBuilder pod = PodBuilder(""), const std::string& placement = "") {
    if (!placement.empty()) pod.Annotate(names::kParentPlacement, placement);
    const LifePtr life =
        s_.Create(pod.Named(fmt::format("sandbox-{}", created_++)).Following(parent_->job.id));
    life->parent = parent_;
    return life;
  }

  LifePtr Run(const PodBuilder& pod = PodBuilder(""), const std::string& placement = "") {
    const LifePtr life = Create(pod, placement);
    s_.AwaitBound(life);
    return life;
  }

  std::int64_t MinutesOf(const JobPtr& job) const {
    return (*job->job.end - *job->job.start) / std::chrono::minutes(1);
  }

  Scenario s_;
  JobPtr parent_;
  int created_ = 0;
};

TEST_F(Parents, ThoseOfAJobThatFillsItsNodesRunInsideItAndLeaveItAsItWas) {
  Start(kNodeSize.cpus, 2);
  const std::vector<LifePtr> pods{Run(), Run(), Run()};
  EXPECT_THAT(s_.slurm.history, SizeIs(1));
  EXPECT_THAT((std::vector{pods[0]->pod.node_name, pods[1]->pod.node_name}),
              ElementsAre("n1", "n2"));
  EXPECT_FALSE(pods[0]->pod.annotations.contains(names::kGpuIndexes));
  EXPECT_EQ(s_.Count<core::MarkLoan>(), 1);

  for (const LifePtr& pod : pods) s_.kubernetes.Delete(pod);
  s_.Await("the marks to go", [&] { return parent_->job.comment == "mine"; });
  EXPECT_EQ(parent_->job.admin_comment, "");
  EXPECT_EQ(parent_->job.state, JobState::kRunning);
  Run();
}

TEST_F(Parents, ThoseOfAJobThatLeavesRoomRunBesideIt) {
  Start(2);
  const LifePtr pod = Run();
  EXPECT_NE(pod->job, parent_);
  EXPECT_EQ(pod->pod.node_name, "n1");
  s_.AwaitTold(Create(PodBuilder(""), "inside"), "does not have its nodes to itself");
}

TEST_F(Parents, OneThatNamesAnotherPartitionRunsAnywhereAndStillEndsWithItsParent) {
  Start(kNodeSize.cpus);
  const LifePtr east = Run(PodBuilder("").Annotate("sunk.coreweave.com/partition", "east"));
  const LifePtr any = Run(PodBuilder("").InPool(100), "anywhere");
  EXPECT_EQ(east->job->job.partition, "east");
  EXPECT_NE(any->pod.node_name, "n1");
  s_.slurm.End(parent_, JobState::kCompleted);
  s_.AwaitEmpty();
}

TEST_F(Parents, OneWithAGpuIsNeverInside) {
  Start(kNodeSize.cpus);
  s_.AwaitTold(Create(PodBuilder("").Gpus(1), "inside"),
               "since it has GPUs: use beside or anywhere");
  s_.AwaitTold(Create(PodBuilder(""), "beside"), "leaves no room for it");
}

TEST_F(Parents, TogetherTheyStayWithinTheParentsGrant) {
  Start(kNodeSize.cpus);
  const LifePtr first = Run(PodBuilder("").Mebibytes(600));
  const LifePtr second = Create(PodBuilder("").Mebibytes(600));
  s_.AwaitTold(second,
               "it has 4 CPUs and 1024 MiB on each node, its other sandboxes leave too little");
  Run();
  s_.kubernetes.Delete(first);
  s_.AwaitBound(second);
}

TEST_F(Parents, APreemptorWaitsForThemAlsoWhileBerthIsDown) {
  for (const bool is_down : {false, true}) {
    Start(kNodeSize.cpus, std::size(kNodeNames));
    const LifePtr pod = Run();
    pod->uses_whole_grace_period = true;
    const JobPtr preemptor = s_.slurm.Submit({.request = {.required_nodes = pod->pod.node_name}});
    const auto preempt = [&] {
      s_.slurm.End(parent_, JobState::kPreempted);
      s_.Wait(Seconds(is_down ? 300 : 5));
    };
    is_down ? s_.WhileBerthIsDown(preempt) : preempt();
    EXPECT_TRUE(pod->running);
    EXPECT_EQ(preemptor->job.state, JobState::kPending);
    s_.AwaitEvent(pod, "PREEMPTED");
    s_.Await("the preemptor to start", [&] { return preemptor->was_ready; });
    EXPECT_FALSE(pod->running);
    s_.slurm.End(preemptor, JobState::kCompleted);
    s_.AwaitEmpty();
  }
}

TEST_F(Parents, AMarkThatTheJobRubsOutComesBackAndNoSandboxIsLost) {
  Start(kNodeSize.cpus);
  const LifePtr pod = Run();
  for (const bool is_down : {false, true}) {
    const auto rewrite = [&] { parent_->job.comment = "epoch 7"; };
    is_down ? s_.WhileBerthIsDown(rewrite) : rewrite();
    s_.Await("the mark",
             [&] { return parent_->job.comment.starts_with("epoch 7 [berth-inside/1 "); });
  }
  Run();
  EXPECT_FALSE(pod->pod.Ending());
}

TEST_F(Parents, NoneIsBoundWhileSlurmRefusesTheMark) {
  Start(kNodeSize.cpus);
  s_.Refuse(Write::kComment, "Pathname of a file, directory or other parameter too long");
  const LifePtr pod = Create();
  s_.AwaitTold(pod, "Slurm refuses: Pathname");
  s_.world.refusals.clear();
  s_.AwaitBound(pod);
}

TEST_F(Parents, ARestartTakesTheMarksOffAParentWithNoneAndNeverEndsIt) {
  Start(kNodeSize.cpus);
  const LifePtr pod = Run();
  s_.WhileBerthIsDown([&] {
    s_.kubernetes.Delete(pod);
    s_.AwaitGone(pod);
  });
  s_.Await("the marks to go", [&] { return parent_->job.comment == "mine"; });
  EXPECT_EQ(parent_->job.state, JobState::kRunning);
}

TEST_F(Parents, ARequeuedParentLosesThemAndCanHaveNewOnes) {
  Start(kNodeSize.cpus);
  const LifePtr first = Run();
  s_.slurm.Requeue(parent_);
  s_.AwaitGone(first);
  s_.Await("it to run again", [&] { return parent_->job.state == JobState::kRunning; });
  parent_->taken_back.reset();
  EXPECT_EQ(Run()->job, parent_);
}

TEST_F(Parents, OneWithAJobFollowsAnExtensionAsFarAsItsUserMay) {
  Start(2, 1, 10);
  const LifePtr follower = Run();
  const LifePtr own_limit = Run(PodBuilder("").Minutes(9));
  s_.slurm.Adjust(parent_, {.minutes = 30});
  s_.Await("the extension", [&] { return follower->job->job.end >= parent_->job.end; });

  s_.slurm.refusal = [](const JobRequest& request, bool) {
    return request.Minutes() > 45U ? "QOSMaxWallDurationPerJobLimit" : "";
  };
  s_.WhileBerthIsDown([&] { s_.slurm.Adjust(parent_, {.minutes = 600}); });
  s_.Wait(Seconds(60));
  EXPECT_EQ(MinutesOf(follower->job), 45);
  EXPECT_EQ(MinutesOf(own_limit->job), 9);
  EXPECT_LT(s_.Count<core::ExtendJob>(), 15);
}

TEST_F(Parents, APooledOneFollowsAnExtensionWithItsPiece) {
  Start(2, 1, 10);
  const LifePtr pod = Run(PodBuilder("").InPool(100));
  s_.slurm.Adjust(parent_, {.minutes = 30});
  s_.Wait(Seconds(25 * 60));
  EXPECT_FALSE(pod->pod.Ending());
}

TEST_F(Parents, AnExtensionStopsShortOfAReservation) {
  Start(2, 1, 10);
  const LifePtr pod = Run();
  const Time now = s_.timeline.Now();
  s_.slurm.Reserve({"n1"}, now + std::chrono::minutes(20), now + std::chrono::minutes(30));
  s_.Wait(Seconds(3));
  s_.slurm.Adjust(parent_, {.minutes = 60});
  s_.Wait(Seconds(10));
  EXPECT_THAT(MinutesOf(pod->job), testing::AnyOf(19, 20));
}

class UnguardedParents : public Parents {
 protected:
  UnguardedParents() : Parents({.guarded = false}) {}
};

TEST_F(UnguardedParents, NoneRunsInside) {
  Start(kNodeSize.cpus);
  const LifePtr pod = Create(PodBuilder(""), "inside");
  s_.AwaitTold(pod, "no Epilog is Berth's guard");
  EXPECT_THAT(parent_->job.comment, testing::Not(HasSubstr("berth")));
}

}  // namespace
}  // namespace berth::sim
