#include "bridge/protocol/mark.h"

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include "bridge/model/annotations.h"

namespace berth {
namespace {

const JobMark kMark{"berth.0a1b2c3d", {"6beb9889"}, "team", "pod", Seconds(24), {7}};

Pod Annotated(const std::string& mark) {
  return {.uid = {"6beb9889"}, .annotations = {{std::string(names::kPlaceholder), mark}}};
}

// Running clusters hold these texts. Never edit them: add the next format beside them.
TEST(Marks, FormatOneIsRead) {
  EXPECT_EQ(ReadJobMark("nightly [berth/1 by=berth.0a1b2c3d key=6beb9889 ns=team pod=pod "
                        "grace=24 parent=7]"),
            kMark);
  EXPECT_EQ(ReadPodMark(Annotated("berth/1 by=berth.0a1b2c3d key=6beb9889 job=12 node=n1")),
            (PodMark{"berth.0a1b2c3d", {"6beb9889"}, {12}, "n1"}));
  EXPECT_EQ(InstallationId("berth", "berth-system", "uid"), "berth.e2eca852");
  EXPECT_EQ(JobInDrainReason("scheduler: k8s pod deletion timeout for job 12"), JobId{12});
}

TEST(Marks, TheFieldsAddedToFormatOneAreRead) {
  JobMark mark = kMark;
  mark.terms = "a.0.b";
  mark.withdrawn = true;
  EXPECT_EQ(ReadJobMark("[berth/1 by=berth.0a1b2c3d key=6beb9889 ns=team pod=pod grace=24 parent=7 "
                        "terms=a.0.b withdrawn=1]"),
            mark);
  EXPECT_EQ(ReadPodMark(Annotated("berth/1 by=b key=gang-1 job=12 node=n1 uid=6beb9889 "
                                  "submitted=100 parent=7 terms=a.0.b")),
            (PodMark{"b", {"gang-1"}, {12}, "n1", {"6beb9889"}, Time(Seconds(100)), {7}, "a.0.b"}));
}

TEST(Marks, APodsConfinementAndCoresAreRead) {
  const std::string start = "berth/1 by=b key=6beb9889 job=12 node=n1 uid=6beb9889 ";
  const std::string text =
      start + "confined=cpu,memory limited=a,b cores=2,3 threads=2 burst=a:0,b:500";
  const PodMark mark = ReadPodMark(Annotated(text)).value();
  EXPECT_EQ(mark.confinement, Confinement::kCpuAndMemory);
  EXPECT_EQ(mark.limited, (std::vector<std::string>{"a", "b"}));
  EXPECT_EQ(mark.pinning, (Pinning{{2, 3}, 2, {{"a", 0}, {"b", 500}}}));
  EXPECT_EQ(FormatPodMark(mark), text);
  EXPECT_FALSE(ReadPodMark(Annotated(start + "cores=2,x burst=a:0"))->pinning);
}

TEST(Marks, ASeatInAPoolIsRead) {
  const std::string text =
      "berth/1 by=b key=pool-1 job=12 node=n1 uid=6beb9889 millicpus=100 bytes=67108865 seated=100 "
      "until=700";
  const PodMark mark = ReadPodMark(Annotated(text)).value();
  EXPECT_EQ(mark.seat, (SharedSeat{{100, 67108865}, Time(Seconds(100)), Time(Seconds(700))}));
  EXPECT_EQ(FormatPodMark(mark), text);
}

TEST(Marks, AMembersPartOfASharedNodeIsRead) {
  const std::string text =
      "berth/1 by=b key=gang-1 job=12 node=n1 uid=6beb9889 millicpus=100 bytes=5 seated=100 gpus=2 "
      "members=3 replace=1";
  const PodMark mark = ReadPodMark(Annotated(text)).value();
  EXPECT_EQ(mark.seat, (SharedSeat{{100, 5}, Time(Seconds(100)), std::nullopt, 2}));
  EXPECT_TRUE(mark.members == 3 && mark.replace_before_time_limit);
  EXPECT_EQ(FormatPodMark(mark), text);
  EXPECT_EQ(
      ReadJobMark("[berth/1 by=b key=gang-1 ns=team pod= grace=1 parent=0 members=3]")->members,
      3U);
}

TEST(Marks, WhatWasGrantedIsReadAndNoNameAddsAField) {
  const std::string text =
      "berth/1 by=b key=gang-1 job=12 node=n1 user=0 account=a partition=p jobcpus=2 jobmib=64 "
      "jobgpus=1";
  PodMark mark = ReadPodMark(Annotated(text)).value();
  EXPECT_EQ(mark.granted, (Granted{0, "a", "p", {2, 64, 1}}));
  EXPECT_EQ(FormatPodMark(mark), text);
  mark.granted->account = "a parent=7";
  EXPECT_EQ(ReadPodMark(Annotated(FormatPodMark(mark)))->parent, JobId());
}

TEST(Marks, AForgedSeatCannotMakeRoom) {
  EXPECT_TRUE(rc::check([](std::int64_t amount) {
    const Portion portion =
        ReadPodMark(
            Annotated("berth/1 by=b key=pool-1 job=12 node=n1 millicpus=" + std::to_string(amount)))
            ->seat->portion;
    RC_ASSERT(portion.millicpus >= 0 && portion.millicpus <= Portion::kMost);
  }));
}

TEST(Marks, AFieldFromALaterReleaseIsSkipped) {
  std::string comment = MarkComment("", kMark);
  EXPECT_EQ(ReadJobMark(comment.insert(comment.size() - 1, " later=1")), kMark);
}

TEST(Marks, NoCommentOfTheUsersChangesTheMark) {
  const std::string forged = MarkComment("", {"other", {"key"}, "ns"});
  EXPECT_TRUE(rc::check([&](const std::string& before, const std::string& after) {
    RC_ASSERT(ReadJobMark(MarkComment(before + forged + after, kMark)) == kMark);
  }));
}

TEST(Marks, APodsMarkSurvivesWriting) {
  EXPECT_TRUE(rc::check([] {
    const auto word = rc::gen::nonEmpty(
        rc::gen::container<std::string>(rc::gen::elementOf(std::string("abjo019.-"))));
    const PodMark mark{*word,
                       {"gang-" + *word},
                       {*rc::gen::positive<std::uint32_t>()},
                       *word,
                       {"6beb9889"},
                       Time(Seconds(*rc::gen::positive<std::uint32_t>())),
                       {*rc::gen::arbitrary<std::uint32_t>()},
                       *word};
    RC_ASSERT(ReadPodMark(Annotated(FormatPodMark(mark))) == mark);
  }));
}

TEST(Marks, ACommentThatWasCutShortHasNone) {
  const std::string comment = MarkComment("", kMark);
  for (std::size_t size = 0; size < comment.size(); ++size) {
    EXPECT_FALSE(ReadJobMark(comment.substr(0, size))) << size;
  }
}

TEST(Marks, AMarkIsFoundWhateverASiteAddsAroundIt) {
  EXPECT_TRUE(rc::check([](const std::string& before, const std::string& after) {
    RC_ASSERT(ReadJobMark(before + MarkComment("", kMark) + after) == kMark);
  }));
}

TEST(Marks, WithdrawingChangesNothingElseInTheComment) {
  JobMark withdrawn = kMark;
  withdrawn.withdrawn = true;
  EXPECT_EQ(WithdrawnComment(MarkComment("mine]", kMark) + ",[site]"),
            MarkComment("mine]", withdrawn) + ",[site]");
}

TEST(Marks, AMarkThatWasMadeForAnotherPodIsNoMark) {
  EXPECT_FALSE(ReadPodMark(Annotated("berth/1 by=b key=another job=12 node=n1")));
  EXPECT_FALSE(ReadPodMark(Annotated("berth/1 by=b key=gang-1 job=12 node=n1 uid=another")));
  EXPECT_TRUE(ReadPodMark(Annotated("berth/1 by=b key=gang-1 job=12 node=n1")));
}

}  // namespace
}  // namespace berth
