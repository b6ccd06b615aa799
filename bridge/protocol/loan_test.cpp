#include "bridge/protocol/loan.h"

#include <gmock/gmock.h>

#include <random>

namespace berth {
namespace {

Job Adjusted(Job job, const Adjustment& adjustment) {
  job.comment = adjustment.comment.value();
  job.admin_comment = adjustment.admin_comment.value();
  return job;
}

TEST(LoanMarks, AreSafeToRepeatAndLeaveAnyCommentAsItWas) {
  const HoldKey hold_key("key");
  const std::vector<std::string> words{" ", "[", "]", "epoch 7", "nonce=", "\n", "[berth", "é"};
  std::mt19937 random(1);
  for (int round = 0; round < 500; ++round) {
    Job own{.id = JobId{7}};
    for (std::string* text : {&own.comment, &own.admin_comment}) {
      for (auto count = random() % 5; count > 0; --count) *text += words[random() % words.size()];
    }
    const JobMark mark{.key = LoanKeyOf(own)};
    const Job lent = Adjusted(own, WithLoanMarks(own, mark, Seconds(30), hold_key, "first"));
    EXPECT_THAT(lent.comment, testing::StartsWith(own.comment));
    EXPECT_NE(lent.comment, own.comment);
    EXPECT_TRUE(HasCommentsOf(lent, WithLoanMarks(lent, mark, Seconds(30), hold_key, "second")));
    EXPECT_TRUE(HasCommentsOf(own, WithoutLoanMarks(lent))) << lent.comment;
  }
}

TEST(LoanMarks, OneThatTheUserHasChangedIsReplaced) {
  const HoldKey hold_key("key");
  const Job own{.id = JobId{7}};
  const JobMark mark{.key = LoanKeyOf(own)};
  const Job lent = Adjusted(own, WithLoanMarks(own, mark, Seconds(30), hold_key, "first"));
  Job forged = lent;
  forged.comment[forged.comment.size() - 2] ^= 1;
  EXPECT_TRUE(HasCommentsOf(lent, WithLoanMarks(forged, mark, Seconds(30), hold_key, "first")));
}

}  // namespace
}  // namespace berth
