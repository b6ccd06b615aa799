// Under a device plugin a job holds all of its node's GPUs, and like pods share it.

#include <gtest/gtest.h>

#include "scheduler/sim/scenario.h"

namespace berth::sim {
namespace {

PodBuilder GpuPod(const std::string& name) { return PodBuilder(name).Gpus(1); }

TEST(SharedGpus, ReplicasThatComeOneByOneFillANodeWithOneJob) {
  for (const bool restart : {false, true}) {
    Scenario s;
    const LifePtr first = s.Run(GpuPod("first"));
    EXPECT_EQ(first->job->job.per_node, (NodeGrant{2, 128, kNodeSize.gpus}));
    s.AwaitEvent(first, "With a DRA driver it would hold only 1");
    if (restart) s.WhileBerthIsDown([] {});
    s.Wait(Seconds(300));
    const LifePtr second = s.Run(GpuPod("second"));
    EXPECT_EQ(second->job, first->job);
    EXPECT_EQ(ValueOf(second->pod.annotations, names::kGpuIndexes), "1");
    const LifePtr third = s.Run(GpuPod("third"));
    EXPECT_NE(third->job, first->job);
    EXPECT_NE(s.Run(GpuPod("of-another").User(1000))->job, third->job);
  }
}

TEST(SharedGpus, NoNativeJobGetsAGpuBesideAnyKindOfPod) {
  Scenario s;
  s.Run(GpuPod("alone").Annotate(names::kPool, "false"));
  s.Run(GpuPod("open").Annotate("sunk.coreweave.com/exclusive", "ok"));
  s.RunGang("gang", 2, GpuPod(""));
  const JobPtr native = s.slurm.Submit({.request = {.cpus = 1, .gpus = 1}});
  s.Wait(Seconds(10));
  EXPECT_EQ(native->job.state, JobState::kPending);
  EXPECT_EQ(s.Sbatch(1, 4)->job.state, JobState::kRunning);
}

TEST(SharedGpus, AJobThatWaitsForGpusKeepsItsSeatsAndOneThatWaitsForCpusGivesSomeUp) {
  Scenario s;
  const JobPtr training = s.slurm.Submit({.request = {.min_nodes = 4, .gpus = 1}});
  const LifePtr pod = s.Create(GpuPod("pod").Cpus(2));
  s.Wait(Seconds(120));
  EXPECT_EQ(s.slurm.history.size(), 2U);
  EXPECT_EQ(s.LastJob()->job.per_node.cpus, 4U);
  s.Sbatch(1, 4);
  s.slurm.End(training, JobState::kCompleted);
  s.AwaitBound(pod);
  EXPECT_EQ(pod->job->job.per_node, (NodeGrant{2, 64, kNodeSize.gpus}));
}

TEST(SharedGpus, AJobThatAPluginCutsToFewerGetsNoPod) {
  Scenario s;
  s.slurm.job_submit = [](Job& job) { job.per_node.gpus = 1; };
  s.AwaitTold(s.Create(GpuPod("pod")), "GPUs that the job does not hold");
}

TEST(SharedGpus, TheyAreGivenBackSoonAfterTheLastPod) {
  Scenario s;
  const LifePtr pod = s.Run(GpuPod("pod"));
  s.kubernetes.Stop(pod, 0);
  s.Wait(Seconds(8));
  EXPECT_TRUE(pod->job->job.Ended());
}

TEST(SharedGpus, WhereNoNativeJobCanComeAJobHasOnlyItsPods) {
  Site site{.external_nodes = 4};
  site.config.nodes.external = true;
  Scenario s(site);
  s.Wait(Seconds(10));
  EXPECT_EQ(s.Run(GpuPod("pod"))->job->job.per_node.gpus, 1U);
}

}  // namespace
}  // namespace berth::sim
