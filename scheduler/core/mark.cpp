#include "scheduler/core/mark.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <openssl/sha.h>

#include <array>
#include <charconv>

#include "bridge/model/annotations.h"

namespace berth::core {
namespace {

constexpr std::string_view kVersion = "berth/1 ";

std::string_view FieldOf(std::string_view mark, std::string_view name) {
  for (std::size_t space = mark.find(' '); space != mark.npos; space = mark.find(' ')) {
    mark.remove_prefix(space + 1);
    if (!mark.starts_with(name) || !mark.substr(name.size()).starts_with('=')) continue;
    mark.remove_prefix(name.size() + 1);
    return mark.substr(0, mark.find(' '));
  }
  return {};
}

std::optional<std::uint32_t> ParseNumber(std::string_view text) {
  std::uint32_t number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc() || end != text.end()) return std::nullopt;
  return number;
}

}  // namespace

std::string MarkComment(std::string_view user_comment, const JobMark& mark) {
  return fmt::format("{}{}[{}by={} key={} ns={} pod={} grace={} parent={}]", user_comment,
                     user_comment.empty() ? "" : " ", kVersion, mark.installation, mark.key.value,
                     mark.ns, mark.pod, mark.grace_period.count(), mark.parent.value);
}

std::optional<JobMark> ReadJobMark(std::string_view comment) {
  // The last bracket counts, so a mark within the user's own comment is only text.
  const std::size_t start = comment.rfind('[');
  if (start == std::string_view::npos || !comment.ends_with(']')) return std::nullopt;
  const std::string_view text = comment.substr(start + 1, comment.size() - start - 2);
  if (!text.starts_with(kVersion)) return std::nullopt;
  JobMark mark{.installation = std::string(FieldOf(text, "by")),
               .key = {std::string(FieldOf(text, "key"))},
               .ns = std::string(FieldOf(text, "ns")),
               .pod = std::string(FieldOf(text, "pod")),
               .grace_period = Seconds(ParseNumber(FieldOf(text, "grace")).value_or(0)),
               .parent = {ParseNumber(FieldOf(text, "parent")).value_or(0)}};
  if (mark.installation.empty() || mark.key.value.empty() || mark.ns.empty()) return std::nullopt;
  return mark;
}

std::string FormatPodMark(const PodMark& mark) {
  return fmt::format("{}by={} key={} job={} node={}", kVersion, mark.installation, mark.key.value,
                     mark.job.value, mark.slurm_node);
}

std::optional<PodMark> ReadPodMark(const Pod& pod) {
  const std::string_view text = ValueOf(pod.annotations, names::kPlaceholder);
  if (!text.starts_with(kVersion)) return std::nullopt;
  const auto job = ParseJobId(FieldOf(text, "job"));
  if (!job || FieldOf(text, "key").empty()) return std::nullopt;
  return PodMark{.installation = std::string(FieldOf(text, "by")),
                 .key = {std::string(FieldOf(text, "key"))},
                 .job = *job,
                 .slurm_node = std::string(FieldOf(text, "node"))};
}

bool IsSameJob(const JobIdentity& identity, const Job& job) {
  if (job.id != identity.id) return false;
  const auto mark = ReadJobMark(job.comment);
  if (!mark) return identity.submitted == job.submitted;
  return mark->installation == identity.installation && mark->key == identity.key;
}

bool RunsOn(const Pod& pod, JobId id, const JobMark& mark) {
  if (pod.node_name.empty() || pod.Finished()) return false;
  const auto own = ReadPodMark(pod);
  return own ? own->key == mark.key && own->job == id : pod.uid.value == mark.key.value;
}

std::string InstallationId(std::string_view instance, std::string_view own_namespace,
                           std::string_view cluster_uid) {
  return fmt::format("{}.{}", instance,
                     Digest(fmt::format("{}/{}", cluster_uid, own_namespace), 8));
}

std::string Digest(std::string_view text, std::size_t digits) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> hash{};
  SHA256(reinterpret_cast<const unsigned char*>(text.data()), text.size(), hash.data());
  return fmt::format("{:02x}", fmt::join(hash, "")).substr(0, digits);
}

std::optional<JobId> JobInDrainReason(std::string_view reason) {
  if (!reason.starts_with(kDrainReasonPrefix)) return std::nullopt;
  return ParseJobId(reason.substr(kDrainReasonPrefix.size()));
}

std::optional<JobId> ParseJobId(std::string_view text) {
  const auto number = ParseNumber(text);
  if (!number || *number == 0) return std::nullopt;
  return JobId{*number};
}

}  // namespace berth::core
