#include "agent/session.h"

#include <algorithm>

#include "bridge/log/log.h"

namespace berth::agent {
namespace {

// A caller's streams have odd numbers.
constexpr std::uint32_t kRegistrationStream = 1;

}  // namespace

std::string Session::Greet() const {
  return Frame({Channel::kRuntime, kRegistrationStream, Message::Type::kRequest,
                EncodeRegistration("berth-" + pinner_.Instance())});
}

Result<std::string> Session::Hear(std::string_view bytes) {
  const auto messages = deframer_.Feed(bytes);
  if (!messages) return Fail(messages.error());
  std::string reply;
  for (const Message& message : *messages) {
    const bool is_request = message.type == Message::Type::kRequest;
    if (is_request != (message.channel == Channel::kPlugin))
      return Fail("a message has come on the wrong channel");
    if (!is_request) {
      if (const auto outcome = DecodeOutcome(message.body); !outcome) return Fail(outcome.error());
      continue;
    }
    const Result<std::string> answer =
        DecodeCall(message.body).and_then([this](const Call& call) { return Answer(call); });
    reply +=
        Frame({Channel::kPlugin, message.stream, Message::Type::kResponse, EncodeResponse(answer)});
  }
  return reply;
}

Result<std::string> Session::Answer(const Call& call) {
  if (call.method == "Configure") return EncodeSubscription();
  const bool creates = call.method == "CreateContainer";
  // Without an answer to this, the kubelet's own update would undo the agent's.
  const bool updates = call.method == "UpdateContainer";
  if (!creates && !updates && call.method != "Synchronize") return "";
  return DecodeReport(call.payload).map([&](Report report) {
    if (!creates && !updates) return Synchronize(std::move(report));
    const std::vector<CpuSettings> settings = PinAll(report);
    if (updates) return EncodeUpdates(settings, /*expects_more=*/false);
    return settings.empty() ? "" : EncodeAdjustment(settings.front());
  });
}

std::string Session::Synchronize(Report part) {
  std::ranges::move(part.sandboxes, std::back_inserter(so_far_.sandboxes));
  std::ranges::move(part.containers, std::back_inserter(so_far_.containers));
  if (part.has_more) return EncodeUpdates({}, /*expects_more=*/true);
  is_at_work_ = true;
  return EncodeUpdates(PinAll(std::exchange(so_far_, {})), /*expects_more=*/false);
}

std::vector<CpuSettings> Session::PinAll(const Report& report) const {
  std::vector<CpuSettings> all;
  for (const RuntimeContainer& container : report.containers) {
    const auto sandbox = std::ranges::find(report.sandboxes, container.sandbox, &Sandbox::id);
    auto settings =
        sandbox == report.sandboxes.end() ? std::nullopt : pinner_.Pin(*sandbox, container);
    if (!settings) continue;
    Log(LogLevel::kDebug, "pinned",
        {{"uid", sandbox->uid}, {"container", container.name}, {"cpus", settings->cpus}});
    all.push_back(std::move(*settings));
  }
  return all;
}

}  // namespace berth::agent
