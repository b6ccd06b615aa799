#include "bridge/protocol/identity.h"

#include <gtest/gtest.h>

namespace berth {
namespace {

using Basis = JobIdentity::Basis;

const Time kThen{Seconds(100)};
const JobMark kOwn{"berth", {"key"}, "team"};

Job Marked(const JobMark& mark) {
  return {.id = {1},
          .user_id = 2001,
          .comment = MarkComment("", mark),
          .tag = TagOf(mark.installation, mark.key),
          .submitted = kThen};
}

bool IsKnown(Basis basis, const Job& job) {
  return IsSameJob({{1}, kOwn.installation, kOwn.key, basis, 2001, kThen}, job);
}

// Running jobs carry it.
TEST(Identity, TheTagIsFixed) { EXPECT_EQ(TagOf("berth", {"key"}), 0x970bd2c7U); }

TEST(Identity, EitherTheTagOrTheMarkIsEnough) {
  Job wiped = Marked(kOwn);
  wiped.comment = "rewritten";
  Job untagged = Marked(kOwn);
  untagged.tag = 4711;
  for (const Job& job : {wiped, untagged}) {
    EXPECT_TRUE(OwnJobs("berth").Include(job));
    EXPECT_FALSE(OwnJobs("other").Include(job));
    for (const Basis basis : {Basis::kAnswer, Basis::kPodMark, Basis::kRecord}) {
      EXPECT_TRUE(IsKnown(basis, job));
    }
  }
}

TEST(Identity, APodsWordAloneClaimsNoJob) {
  const Job native{.id = {1}, .user_id = 2001, .submitted = kThen};
  EXPECT_FALSE(IsKnown(Basis::kPodMark, native));
  EXPECT_FALSE(IsKnown(Basis::kPodMark, Marked({"berth", {"another"}, "team"})));
  EXPECT_FALSE(IsKnown(Basis::kPodMark, Marked({"other", {"key"}, "team"})));
  EXPECT_TRUE(IsKnown(Basis::kRecord, native)) << "Berth has seen this very job with its mark";
}

TEST(Identity, ALaterJobWithTheIdIsAnotherUnlessItWasRequeued) {
  Job later = Marked(kOwn);
  later.submitted += Seconds(1);
  EXPECT_FALSE(IsKnown(Basis::kRecord, later));
  EXPECT_FALSE(IsKnown(Basis::kPodMark, later));
  later.requeued = true;
  EXPECT_TRUE(IsKnown(Basis::kRecord, later));
  later.user_id = 2002;
  EXPECT_FALSE(IsKnown(Basis::kRecord, later));
}

TEST(Identity, ACommentCopiedOntoAnotherPlaceholderMovesNothing) {
  Job job = Marked(kOwn);
  job.comment = MarkComment("", {"berth", {"another"}, "team"});
  EXPECT_FALSE(OwnJobs("berth").MarkOf(job));
  EXPECT_TRUE(OwnJobs("berth").Include(job));
  EXPECT_TRUE(IsKnown(Basis::kPodMark, job));
}

}  // namespace
}  // namespace berth
