// GPUs and other devices, from a claim's first write to the end of its pod.

#include <gmock/gmock.h>

#include "scheduler/sim/link.h"
#include "scheduler/sim/scenario.h"

namespace berth::sim {
namespace {

int AllocatedClaims(const Scenario& s) {
  return std::ranges::count_if(s.world.dra.claims,
                               [](const auto& it) { return it.second.allocation.has_value(); });
}

TEST(Devices, APodWithNoneCostsOneCallToEachSide) {
  for (const bool dra : {false, true}) {
    Scenario s({.dra = dra});
    s.Run(PodBuilder("users-first"));
    s.berth.asked.clear();
    s.AwaitBound(s.Create(PodBuilder("pod")));
    const auto is_call = []<typename Action>(const Action&) {
      const bool is_poll =
          std::is_same_v<Action, core::ListJobs> || std::is_same_v<Action, core::ReadCluster>;
      return !is_poll && (calls::ForSlurm<Action> || calls::ForKubernetes<Action>);
    };
    std::erase_if(s.berth.asked, [&](const core::Action& it) { return !std::visit(is_call, it); });
    EXPECT_EQ(s.berth.asked.size(), 2U);
    EXPECT_EQ(s.Count<core::SubmitJob>(), 1);
  }
}

TEST(Devices, AGpuPodRunsBesideANativeGpuJob) {
  Scenario s({.dra = true});
  s.slurm.Submit({.request = {.cpus = 1, .gpus = 1}});
  const LifePtr pod = s.Run(PodBuilder("pod").Gpus(1));
  EXPECT_EQ(pod->job->submission.request.sharing, Sharing::kAnyone);
  EXPECT_THAT(pod->devices, testing::ElementsAre(testing::Key(GpuAt("n1", 1))));
  EXPECT_THAT(pod->events, testing::Not(testing::Contains(testing::HasSubstr("SlurmGpuConflict"))));
}

TEST(Devices, UnderCountANativeJobCanGetAPodsGpuAndThePodIsWarned) {
  Site site;
  site.config.gpus.assignment = GpuAssignment::kCount;
  Scenario s(site);
  const LifePtr pod = s.Run(PodBuilder("pod").Gpus(1));
  s.slurm.Submit({.request = {.cpus = 1, .gpus = 1}});
  EXPECT_THROW(s.Wait(Seconds(1)), BrokenPromise);
  pod->devices.clear();
  s.AwaitEvent(pod, "SlurmGpuConflict: Slurm job 2 has GPUs on n1 too");
}

TEST(Devices, ACrashAfterAnyWriteLeaksNothingAndKeepsTheJob) {
  for (int writes = 1; writes <= 4; ++writes) {
    for (const bool pod_goes : {false, true}) {
      Scenario s({.dra = true});
      s.HoldBack<core::PrepareDevices>();
      const LifePtr pod = s.Create(PodBuilder("pod").Gpus(1).ClaimFrom(kChannelClass));
      s.Await("its claims' turn", [&] { return s.Count<core::PrepareDevices>() > 0; });
      s.WhileBerthIsDown([&] {
        Link link(s.world, writes);
        for (const core::Action& action : s.berth.asked) {
          if (const auto* it = std::get_if<core::PrepareDevices>(&action))
            calls::Perform(link, *it);
        }
        if (pod_goes) s.kubernetes.Delete(pod);
        s.ReleaseAll();
      });
      if (!pod_goes) {
        s.AwaitBound(pod);
        EXPECT_EQ(pod->devices.size(), 2U);
        s.kubernetes.Delete(pod);
      }
      s.AwaitEmpty();
      EXPECT_EQ(s.slurm.history.size(), 1U);
    }
  }
}

TEST(Devices, APodThatHasFinishedOrGoneKeepsNoGpu) {
  for (const bool restart : {false, true}) {
    for (const bool finishes : {false, true}) {
      Scenario s({.dra = true});
      const LifePtr pod = s.Run(PodBuilder("pod").Gpus(1));
      s.Wait(Seconds(100));
      EXPECT_EQ(s.Count<core::NudgeClaim>(), 0);
      const auto end = [&] { finishes ? s.kubernetes.Stop(pod, 0) : s.kubernetes.Delete(pod); };
      restart ? s.WhileBerthIsDown(end) : end();
      s.Await("its claim to be free", [&] { return AllocatedClaims(s) == 0; });
      EXPECT_FALSE(pod->running);
    }
  }
}

TEST(Devices, ClaimsAreTakenBackWithTheSeat) {
  Scenario s({.dra = true});
  s.Refuse(Write::kBind, "not today");
  const LifePtr pod = s.Create(PodBuilder("pod").Gpus(1));
  s.Await("a claim", [&] { return AllocatedClaims(s) == 1; });
  for (const char* node : kNodeNames) s.kubernetes.CutOffKubelet(node);
  s.AwaitTold(pod, "0/4 nodes are available");
  s.Await("the claim to be free", [&] { return AllocatedClaims(s) == 0; });
}

TEST(Devices, AForceDeletedPodKeepsItsChannelUntilItHasStopped) {
  for (const bool restart : {false, true}) {
    Scenario s({.dra = true});
    for (const char* node : {"n2", "n3", "n4"}) s.slurm.Drain(node, "maintenance");
    const LifePtr first = s.Run(PodBuilder("first").ClaimFrom(kChannelClass).Grace(Seconds(20)));
    const LifePtr second = s.Create(PodBuilder("second").ClaimFrom(kChannelClass));
    s.AwaitTold(second, "too few free devices");
    const auto force = [&] { s.kubernetes.ForceDelete(first); };
    restart ? s.WhileBerthIsDown(force) : force();
    s.Await("Kubernetes to free its claim", [&] { return AllocatedClaims(s) == 0; });
    EXPECT_TRUE(first->running);
    s.AwaitBound(second);
    EXPECT_FALSE(first->running);
  }
}

TEST(Devices, PodsShareANamedChannelButTakeTurnsAtANamedGpu) {
  Scenario s({.dra = true});
  const LifePtr first = s.Run(PodBuilder("first").UseClaim(kChannelClass).UseClaim(kGpuClass));
  EXPECT_EQ(s.Run(PodBuilder("sharer").UseClaim(kChannelClass))->pod.node_name,
            first->pod.node_name);
  const LifePtr second = s.Create(PodBuilder("second").UseClaim(kGpuClass));
  s.AwaitTold(second, "in use by another pod");
  s.kubernetes.Delete(first);
  s.AwaitBound(second);
}

TEST(Devices, AMemberThatAsksForNoGpuHasItsJobsIndexesAfterARestartToo) {
  Scenario s;
  const auto members = s.RunGang("gang", 2, PodBuilder("").Gpus(1));
  s.WhileBerthIsDown([&] { s.kubernetes.Delete(members[0]); });
  const LifePtr plain = s.Run(PodBuilder("plain").InGang("gang", 0));
  EXPECT_EQ(plain->job, members[1]->job);
  EXPECT_EQ(ValueOf(plain->pod.annotations, names::kGpuIndexes), "0,1");
}

TEST(Devices, ARefusedClaimIsTold) {
  Scenario s({.dra = true});
  s.Refuse(Write::kClaim, "over quota");
  const LifePtr pod = s.Create(PodBuilder("pod").Gpus(1));
  s.AwaitTold(pod, "could not write the pod's resource claims: over quota");
  s.world.refusals.clear();
  s.AwaitBound(pod);
}

}  // namespace
}  // namespace berth::sim
