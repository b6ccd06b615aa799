#include "agent/frames.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/endian/conversion.hpp>

namespace berth::agent {
namespace {

constexpr std::size_t kFrameHeader = 8;     // Channel and length.
constexpr std::size_t kMessageHeader = 10;  // Length, stream, type and flags.
// Older runtimes read no more at once.
constexpr std::size_t kLongestFrameSent = 4096;

std::uint32_t NumberAt(std::string_view bytes, std::size_t offset) {
  return boost::endian::load_big_u32(reinterpret_cast<const unsigned char*>(bytes.data() + offset));
}

void AppendNumber(std::size_t number, std::string& bytes) {
  std::array<unsigned char, 4> big{};
  boost::endian::store_big_u32(big.data(), static_cast<std::uint32_t>(number));
  bytes.append(big.begin(), big.end());
}

std::size_t PlaceOf(Channel channel) { return channel == Channel::kPlugin ? 0 : 1; }

}  // namespace

std::string Frame(const Message& message) {
  std::string whole;
  AppendNumber(message.body.size(), whole);
  AppendNumber(message.stream, whole);
  whole += {static_cast<char>(message.type), '\0'};
  whole += message.body;
  std::string framed;
  for (std::size_t start = 0; start < whole.size(); start += kLongestFrameSent) {
    const std::string_view piece = std::string_view(whole).substr(start, kLongestFrameSent);
    AppendNumber(static_cast<std::uint32_t>(message.channel), framed);
    AppendNumber(piece.size(), framed);
    framed += piece;
  }
  return framed;
}

Result<std::vector<Message>> Deframer::Feed(std::string_view bytes) {
  const auto take = [&](std::size_t most) {
    const std::string_view piece = bytes.substr(0, most);
    bytes.remove_prefix(piece.size());
    return piece;
  };
  std::vector<Message> messages;
  while (!bytes.empty()) {
    if (left_in_frame_ > 0) {
      const std::string_view piece = take(left_in_frame_);
      left_in_frame_ -= piece.size();
      unread_.at(PlaceOf(channel_)) += piece;
      if (const auto taken = TakeMessages(channel_, messages); !taken) return Fail(taken.error());
      continue;
    }
    header_ += take(kFrameHeader - header_.size());
    if (header_.size() < kFrameHeader) break;
    const std::uint32_t channel = NumberAt(header_, 0);
    left_in_frame_ = NumberAt(header_, 4);
    header_.clear();
    if (channel != 1 && channel != 2)
      return Fail(fmt::format("a frame is for channel {}, and NRI has only 1 and 2", channel));
    if (left_in_frame_ > kMessageHeader + kLongestBody)
      return Fail(fmt::format("a frame has {} bytes, and no message has over {}", left_in_frame_,
                              kLongestBody));
    channel_ = static_cast<Channel>(channel);
  }
  return messages;
}

Result<void> Deframer::TakeMessages(Channel channel, std::vector<Message>& messages) {
  std::string& unread = unread_.at(PlaceOf(channel));
  std::string_view rest = unread;
  while (rest.size() >= kMessageHeader) {
    const std::size_t length = NumberAt(rest, 0);
    const auto type = static_cast<unsigned char>(rest[8]);
    if (length > kLongestBody)
      return Fail(fmt::format("a message has {} bytes, and ttrpc allows {}", length, kLongestBody));
    if (type != 1 && type != 2)
      return Fail(fmt::format("a message has type {}, which is no request or response", type));
    if (rest.size() < kMessageHeader + length) break;
    messages.push_back({channel, NumberAt(rest, 4), static_cast<Message::Type>(type),
                        std::string(rest.substr(kMessageHeader, length))});
    rest.remove_prefix(kMessageHeader + length);
  }
  // A copy, so that the room for one long message is not kept.
  if (rest.size() < unread.size()) std::string(rest).swap(unread);
  return {};
}

}  // namespace berth::agent
