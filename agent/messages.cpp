#include "agent/messages.h"

#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>

#include "bridge/model/annotations.h"

namespace berth::agent {
namespace {

using protozero::pbf_reader;
using protozero::pbf_wire_type;
using protozero::pbf_writer;

// The numbers of fields, by their messages.
namespace request {
constexpr int kService = 1, kMethod = 2, kPayload = 3;
}
namespace response {
constexpr int kStatus = 1, kPayload = 2;
}
namespace status {
constexpr int kCode = 1, kMessage = 2;
}
namespace registration {
constexpr int kName = 1, kIndex = 2;
}
namespace subscription {
constexpr int kEvents = 2;
}
namespace report {
constexpr int kSandbox = 1, kContainer = 2, kMore = 3;
}
namespace sandbox {
constexpr int kId = 1, kUid = 3, kNamespace = 4, kAnnotation = 6, kLinux = 8;
}
namespace linux_sandbox {
constexpr int kCgroupParent = 3;
}
namespace map_entry {
constexpr int kKey = 1, kValue = 2;
}
namespace container {
constexpr int kId = 1, kSandbox = 2, kName = 3, kState = 4;
}
namespace creation {
constexpr int kAdjust = 1, kLinux = 6, kResources = 2;
}
namespace updates {
constexpr int kUpdate = 1, kMore = 2;
}
namespace update {
constexpr int kId = 1, kLinux = 2, kResources = 1, kIgnoreFailure = 3;
}
namespace cpu {
constexpr int kInResources = 2, kQuota = 2, kPeriod = 3, kCpus = 6, kValue = 1;
}

constexpr int kInvalidArgument = 3;
constexpr std::uint64_t kStopped = 4;
constexpr int kCreationAndUpdateEvents = 0x88;
// Plugins are asked in the order of these two digits.
constexpr const char* kPluginIndex = "50";

// Each value of that field, in turn.
std::vector<std::string_view> AllOf(std::string_view message, int field) {
  std::vector<std::string_view> values;
  for (pbf_reader reader(message.data(), message.size());
       reader.next(field, pbf_wire_type::length_delimited);) {
    const protozero::data_view value = reader.get_view();
    values.emplace_back(value.data(), value.size());
  }
  return values;
}

std::string_view BytesOf(std::string_view message, int field) {
  const std::vector<std::string_view> values = AllOf(message, field);
  return values.empty() ? "" : values.back();
}

std::string StringOf(std::string_view message, int field) {
  return std::string(BytesOf(message, field));
}

std::uint64_t VarintOf(std::string_view message, int field) {
  pbf_reader reader(message.data(), message.size());
  return reader.next(field, pbf_wire_type::varint) ? reader.get_uint64() : 0;
}

template <typename Decode>
auto Decoding(Decode decode) -> Result<decltype(decode())> {
  try {
    return decode();
  } catch (const protozero::exception& error) {
    return Fail(std::string("a message is no valid protobuf: ") + error.what());
  }
}

Sandbox DecodeSandbox(std::string_view message) {
  Sandbox decoded{
      .id = StringOf(message, sandbox::kId),
      .uid = StringOf(message, sandbox::kUid),
      .ns = StringOf(message, sandbox::kNamespace),
      .cgroup = StringOf(BytesOf(message, sandbox::kLinux), linux_sandbox::kCgroupParent)};
  for (const std::string_view entry : AllOf(message, sandbox::kAnnotation)) {
    if (BytesOf(entry, map_entry::kKey) == names::kPlaceholder)
      decoded.mark = BytesOf(entry, map_entry::kValue);
  }
  return decoded;
}

RuntimeContainer DecodeContainer(std::string_view message) {
  return {StringOf(message, container::kId), StringOf(message, container::kSandbox),
          StringOf(message, container::kName), VarintOf(message, container::kState) == kStopped};
}

void WriteResources(const CpuSettings& settings, pbf_writer& parent, int field) {
  pbf_writer resources(parent, field);
  pbf_writer of_cpu(resources, cpu::kInResources);
  of_cpu.add_string(cpu::kCpus, settings.cpus);
  if (!settings.quota_microseconds) return;
  pbf_writer(of_cpu, cpu::kQuota).add_int64(cpu::kValue, *settings.quota_microseconds);
  pbf_writer(of_cpu, cpu::kPeriod).add_uint64(cpu::kValue, kQuotaPeriodMicroseconds);
}

// A nested writer finishes its message as it is destroyed, which must be before the text is used.
template <typename Write>
std::string Encoding(Write write) {
  std::string message;
  pbf_writer writer(message);
  write(writer);
  return message;
}

}  // namespace

Result<Call> DecodeCall(std::string_view request) {
  return Decoding([&] {
    return Call{StringOf(request, request::kMethod), BytesOf(request, request::kPayload)};
  });
}

Result<void> DecodeOutcome(std::string_view response) {
  const auto refusal = Decoding([&] {
    const std::string_view outcome = BytesOf(response, response::kStatus);
    return VarintOf(outcome, status::kCode) == 0
               ? std::nullopt
               : std::optional(StringOf(outcome, status::kMessage));
  });
  if (!refusal) return Fail(refusal.error());
  if (*refusal) return Fail("the runtime refuses: " + **refusal);
  return {};
}

Result<Report> DecodeReport(std::string_view payload) {
  return Decoding([&] {
    Report decoded{.has_more = VarintOf(payload, report::kMore) != 0};
    for (const std::string_view it : AllOf(payload, report::kSandbox))
      decoded.sandboxes.push_back(DecodeSandbox(it));
    for (const std::string_view it : AllOf(payload, report::kContainer))
      decoded.containers.push_back(DecodeContainer(it));
    return decoded;
  });
}

std::string EncodeRegistration(const std::string& plugin_name) {
  return Encoding([&](pbf_writer& call) {
    call.add_string(request::kService, "nri.pkg.api.v1alpha1.Runtime");
    call.add_string(request::kMethod, "RegisterPlugin");
    pbf_writer payload(call, request::kPayload);
    payload.add_string(registration::kName, plugin_name);
    payload.add_string(registration::kIndex, kPluginIndex);
  });
}

std::string EncodeResponse(const Result<std::string>& payload) {
  return Encoding([&](pbf_writer& answer) {
    if (payload) return answer.add_bytes(response::kPayload, *payload);
    pbf_writer outcome(answer, response::kStatus);
    outcome.add_int32(status::kCode, kInvalidArgument);
    outcome.add_string(status::kMessage, payload.error());
  });
}

std::string EncodeSubscription() {
  return Encoding([](pbf_writer& answer) {
    answer.add_int32(subscription::kEvents, kCreationAndUpdateEvents);
  });
}

std::string EncodeAdjustment(const CpuSettings& settings) {
  return Encoding([&](pbf_writer& answer) {
    pbf_writer adjust(answer, creation::kAdjust);
    pbf_writer on_linux(adjust, creation::kLinux);
    WriteResources(settings, on_linux, creation::kResources);
  });
}

std::string EncodeUpdates(const std::vector<CpuSettings>& updates, bool expects_more) {
  return Encoding([&](pbf_writer& answer) {
    if (expects_more) answer.add_bool(updates::kMore, true);
    for (const CpuSettings& settings : updates) {
      pbf_writer one(answer, updates::kUpdate);
      one.add_string(update::kId, settings.container);
      // It may have stopped since.
      one.add_bool(update::kIgnoreFailure, true);
      pbf_writer on_linux(one, update::kLinux);
      WriteResources(settings, on_linux, update::kResources);
    }
  });
}

}  // namespace berth::agent
