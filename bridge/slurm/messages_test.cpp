#include "bridge/slurm/messages.h"

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <thread>

#include "bridge/slurm/errors.h"
#include "bridge/slurm/versions.h"

extern "C" int slurm_error(const char* format, ...);

namespace berth::slurm {
namespace {

TEST(Messages, EachThreadHearsOnlyItsOwn) {
  InterceptMessages();
  const auto speak = [](const std::string& words) {
    for (int i = 0; i < 200; ++i) {
      Listener listener;
      slurm_error("%s", words.c_str());
      slurm_error("see the wiki");
      ASSERT_EQ(listener.Take(), words + " see the wiki");
    }
  };
  const std::jthread other(speak, "needs a QOS.");
  speak("error: needs a ticket.");
}

TEST(Messages, ColoursAndLineBreaksGo) {
  EXPECT_EQ(Tidy("\n\x1b[1;31mNo GPUs\x1b[0m\r\n\there \n"), "No GPUs here");
}

RC_GTEST_PROP(Messages, AnyWordsBecomeOneShortLine, (const std::string& piece)) {
  std::string words;
  for (int i = 0; i < 40; ++i) words += piece;
  const std::string tidy = Tidy(words);
  RC_ASSERT(tidy.size() <= 410U);
  RC_ASSERT(std::ranges::none_of(tidy, [](unsigned char c) { return c < ' '; }));
}

TEST(Errors, APluginsRefusalIsAnAnswerWhateverItsNumber) {
  for (const int error : {SLURM_ERROR, 1, 42, 2048, 3000, 8001}) {
    EXPECT_EQ(DecodeError(error).kind, SlurmError::Kind::kRefused) << error;
    EXPECT_THAT(DecodeError(error, "ask us").message, testing::StartsWith("ask us"));
  }
  for (const int error :
       std::vector<int>{ECONNRESET, SLURMCTLD_COMMUNICATIONS_RECEIVE_ERROR,
                        SLURM_PROTOCOL_SOCKET_IMPL_TIMEOUT, SLURM_PROTOCOL_AUTHENTICATION_ERROR}) {
    EXPECT_EQ(DecodeError(error).kind, SlurmError::Kind::kNoAnswer) << error;
  }
}

}  // namespace
}  // namespace berth::slurm
