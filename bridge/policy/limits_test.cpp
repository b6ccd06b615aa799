#include "bridge/policy/limits.h"

#include <gtest/gtest.h>
#include <rapidcheck.h>

namespace berth {
namespace {

using enum ContainerRole;

constexpr std::int64_t kMib = Portion::kBytesInMib;

Pod PodOf(std::vector<Container> containers, Portion overhead = {}) {
  Pod pod{.containers = containers, .overhead = overhead};
  for (Container& it : containers) it.limits = {};
  const Portion total = PeakOf(containers) + overhead;
  pod.requests = {{"cpu", {total.millicpus}}, {"memory", Quantity::Whole(total.bytes)}};
  return pod;
}

std::string LimitsFor(const Pod& pod, bool whole_cpus = true, bool has_pod_limits = false) {
  constexpr Confinement kBoth = Confinement::kCpuAndMemory;
  return FormatLimits(PlanLimits(pod, ReachOf(pod, kBoth), {kBoth, whole_cpus, has_pod_limits}));
}

TEST(Limits, OneContainerGetsItsJobsCpusOrItsSeat) {
  const Pod pod = PodOf({{"main", kMain, {100, 32 * kMib}}});
  EXPECT_EQ(LimitsFor(pod), "main:cpu=1,main:memory=32Mi");
  EXPECT_EQ(LimitsFor(pod, true, /*has_pod_limits=*/true), "main:cpu=1,main:memory=32Mi");
  EXPECT_EQ(LimitsFor(pod, /*whole_cpus=*/false), "main:cpu=100m,main:memory=33554433");
  EXPECT_EQ(LimitsFor(PodOf(pod.containers, {250, kMib})), "main:cpu=750m,main:memory=32Mi");
}

TEST(Limits, SidecarsShareThePodsLimitOrElseGetOneEach) {
  const Pod pod =
      PodOf({{"setup", kInit}, {"proxy", kSidecar}, {"main", kMain, {1500, 512 * kMib}}});
  EXPECT_EQ(LimitsFor(pod, true, /*has_pod_limits=*/true), "*:cpu=2,*:memory=512Mi");
  EXPECT_EQ(LimitsFor(pod),
            "setup:cpu=2,proxy:cpu=100m,main:cpu=1900m,setup:memory=640Mi,proxy:memory=128Mi,main:"
            "memory=512Mi");
}

TEST(Limits, AUsersOwnAreKeptAndAGuaranteedPodIsLeftAlone) {
  EXPECT_EQ(LimitsFor(PodOf({{"main", kMain, {1000, kMib}, {1000, kMib}}})), "");
  EXPECT_EQ(LimitsFor(PodOf({{"main", kMain, {100, kMib}, {0, 9 * kMib}}})), "main:cpu=1");
  EXPECT_EQ(LimitsFor(PodOf({{"main", kMain, {1000, kMib}, {0, kMib}}})),
            "main:cpu=1,main:memory=1048577/1Mi");
}

TEST(Limits, AnyPodEndsUpLimitedBurstableAndValid) {
  EXPECT_TRUE(rc::check([](bool whole_cpus, bool has_pod_limits) {
    const auto amounts = [] {
      return Portion{*rc::gen::element<std::int64_t>(0, 100, 1000, 2500),
                     *rc::gen::element<std::int64_t>(0, 100'000'000, 64 * kMib)};
    };
    std::vector<Container> containers;
    for (const ContainerRole role : {kInit, kSidecar, kInit, kMain, kMain}) {
      if (*rc::gen::arbitrary<bool>()) continue;
      Container& it = containers.emplace_back(
          Container{"c" + std::to_string(containers.size()), role, amounts()});
      if (*rc::gen::arbitrary<bool>()) it.limits = it.requests + amounts();
    }
    containers.push_back({"main", kMain, Widest(amounts(), {100, kMib})});
    Pod pod = PodOf(containers, *rc::gen::element(Portion(), Portion{250, 8 * kMib}));
    const LimitRules rules{Confinement::kCpuAndMemory, whole_cpus, has_pod_limits};
    const Portion booked = ReachOf(pod, rules.confinement);
    std::vector<NewLimit> record;
    ApplyLimits(PlanLimits(pod, booked, rules), pod, record);

    RC_ASSERT(IsLimited(pod, kMeteredCpu) && IsLimited(pod, kMeteredMemory));
    RC_ASSERT(booked.FitsIn(ReachOf(pod, rules.confinement)));
    RC_ASSERT(PlanLimits(pod, ReachOf(pod, rules.confinement), rules).empty());
    RC_ASSERT(ReadLimits(FormatLimits(record)) == record);
    if (pod.pod_limits != Portion()) {
      RC_ASSERT(PeakOf(pod.containers).FitsIn(pod.pod_limits));
      RC_ASSERT(pod.pod_limits != Portion::RequestedBy(pod) - pod.overhead);
      return;
    }
    RC_ASSERT(std::ranges::all_of(pod.containers,
                                  [](auto& it) { return it.requests.FitsIn(it.limits); }));
    RC_ASSERT(
        std::ranges::any_of(pod.containers, [](auto& it) { return it.requests != it.limits; }));
  }));
}

TEST(Limits, WhatIsMalformedInTheRecordIsSkipped) {
  EXPECT_EQ(FormatLimits(ReadLimits(
                "a b:cpu=1, main:gpu=1,main:cpu=-1,main:cpu,,*:memory=1Gi/x, main:cpu=2/4")),
            "main:cpu=2/4");
  EXPECT_TRUE(rc::check([](const std::string& text) {
    const std::vector<NewLimit> read = ReadLimits(text + ",main:cpu=" + text);
    RC_ASSERT(ReadLimits(FormatLimits(read)) == read);
  }));
}

}  // namespace
}  // namespace berth
