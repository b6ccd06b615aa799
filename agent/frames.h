#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "bridge/model/result.h"

// NRI's socket carries two ttrpc connections, each cut into frames that name their channel.
namespace berth::agent {

// The runtime calls the plugin on the first, and the plugin calls the runtime on the second.
enum class Channel : std::uint32_t { kPlugin = 1, kRuntime = 2 };

// One message of ttrpc.
struct Message {
  enum class Type : std::uint8_t { kRequest = 1, kResponse = 2 };

  Channel channel = Channel::kPlugin;
  std::uint32_t stream = 0;  // A response has that of its request.
  Type type = Type::kRequest;
  std::string body;
  bool operator==(const Message&) const = default;
};

// ttrpc's own limit.
inline constexpr std::size_t kLongestBody = 4 << 20;

std::string Frame(const Message& message);

class Deframer {
 public:
  // Takes the socket's bytes in any pieces, and returns the messages that they complete. After an
  // error there is no telling where the next one starts, so the connection must be closed.
  [[nodiscard]] Result<std::vector<Message>> Feed(std::string_view bytes);

 private:
  Result<void> TakeMessages(Channel channel, std::vector<Message>& messages);

  std::string header_;  // Of the next frame, so far.
  Channel channel_ = Channel::kPlugin;
  std::size_t left_in_frame_ = 0;
  std::array<std::string, 2> unread_;  // By channel.
};

}  // namespace berth::agent
