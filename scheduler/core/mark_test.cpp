#include "scheduler/core/mark.h"

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include "bridge/model/annotations.h"

namespace berth::core {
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
    const PodMark mark{*word, {*word}, {*rc::gen::positive<std::uint32_t>()}, *word};
    RC_ASSERT(ReadPodMark(Annotated(FormatPodMark(mark))) == mark);
  }));
}

TEST(Marks, ACommentThatWasCutShortHasNone) {
  const std::string comment = MarkComment("", kMark);
  for (std::size_t size = 0; size < comment.size(); ++size) {
    EXPECT_FALSE(ReadJobMark(comment.substr(0, size))) << size;
  }
}

TEST(Marks, AJobIsKnownByItsMarkOrElseByWhenItWasSubmitted) {
  const Time then{Seconds(100)};
  const JobIdentity identity{{1}, kMark.installation, kMark.key, then};
  const auto job = [&](const std::string& comment, Time submitted) {
    return Job{.id = {1}, .comment = comment, .submitted = submitted};
  };
  EXPECT_TRUE(IsSameJob(identity, job(MarkComment("", kMark), Time())));
  EXPECT_TRUE(IsSameJob(identity, job("rewritten by its owner", then)));
  EXPECT_FALSE(IsSameJob(identity, job("", then + Seconds(1))));
  EXPECT_FALSE(IsSameJob(identity, job(MarkComment("", {"other", kMark.key, "ns"}), then)));
  EXPECT_FALSE(IsSameJob(identity, job(MarkComment("", {kMark.installation, {"b"}, "ns"}), then)));
}

}  // namespace
}  // namespace berth::core
