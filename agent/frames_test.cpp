#include "agent/frames.h"

#include <gmock/gmock.h>
#include <rapidcheck.h>

namespace berth::agent {
namespace {

using namespace std::string_literals;

TEST(Frames, TheBytesAreThoseThatContainerdSends) {
  EXPECT_EQ(Frame({Channel::kRuntime, 3, Message::Type::kResponse, "hi"}),
            "\0\0\0\2\0\0\0\14\0\0\0\2\0\0\0\3\2\0hi"s);
}

TEST(Frames, MessagesComeBackHoweverTheBytesAreCut) {
  EXPECT_TRUE(rc::check([](const std::vector<std::uint16_t>& lengths) {
    std::vector<Message> sent;
    std::string bytes;
    for (const std::uint16_t length : lengths) {
      sent.push_back({length % 2 == 0 ? Channel::kPlugin : Channel::kRuntime, length,
                      Message::Type::kRequest, std::string(length % 10'000, 'x')});
      bytes += Frame(sent.back());
    }
    Deframer deframer;
    std::vector<Message> received;
    for (std::size_t start = 0, length = 0; start < bytes.size(); start += length) {
      length = *rc::gen::element<std::size_t>(1, 7, 4104, 50'000);
      std::ranges::move(deframer.Feed(std::string_view(bytes).substr(start, length)).value(),
                        std::back_inserter(received));
    }
    RC_ASSERT(received == sent);
  }));
}

TEST(Frames, AMalformedOneIsRefusedByItsHeaderAlone) {
  const std::pair<std::string, const char*> cases[] = {
      {"\0\0\0\3\0\0\0\1"s, "channel 3"},
      {"\0\0\0\1\377\0\0\0"s, "a frame has 4278190080 bytes"},
      {"\0\0\0\1\0\0\0\12\1\0\0\0\0\0\0\1\1\0"s, "a message has 16777216 bytes"},
      {"\0\0\0\1\0\0\0\12\0\0\0\0\0\0\0\1\7\0"s, "type 7"}};
  for (const auto& [bytes, words] : cases)
    EXPECT_THAT(Deframer().Feed(bytes).error(), testing::HasSubstr(words));
}

}  // namespace
}  // namespace berth::agent
