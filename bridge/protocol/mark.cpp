#include "bridge/protocol/mark.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <openssl/sha.h>

#include <array>
#include <span>
#include <sstream>

#include "bridge/model/annotations.h"
#include "bridge/model/number.h"

namespace berth {
namespace {

constexpr std::string_view kVersion = "berth/1 ";
constexpr std::string_view kOpening = "[berth/1 ";
// In the order of Confinement.
constexpr std::array<std::string_view, 3> kConfinements{"", "cpu", "cpu,memory"};

std::string_view FieldOf(std::string_view mark, std::string_view name) {
  for (std::size_t space = mark.find(' '); space != mark.npos; space = mark.find(' ')) {
    mark.remove_prefix(space + 1);
    if (!mark.starts_with(name) || !mark.substr(name.size()).starts_with('=')) continue;
    mark.remove_prefix(name.size() + 1);
    return mark.substr(0, mark.find(' '));
  }
  return {};
}

std::uint32_t NumberFieldOf(std::string_view mark, std::string_view name) {
  return ParseNumber<std::uint32_t>(FieldOf(mark, name)).value_or(0);
}

std::optional<Time> TimeFieldOf(std::string_view mark, std::string_view name) {
  const std::uint32_t seconds = NumberFieldOf(mark, name);
  return seconds == 0 ? std::nullopt : std::optional<Time>(Seconds(seconds));
}

std::string TimeField(std::string_view name, std::optional<Time> time) {
  return time ? fmt::format(" {}={}", name, time->time_since_epoch() / Seconds(1)) : "";
}

std::string NumberField(std::string_view name, std::uint64_t number) {
  return number != 0 ? fmt::format(" {}={}", name, number) : "";
}

// A name that would be read as several fields is left out.
std::string NameField(std::string_view name, std::string_view value) {
  return value.empty() || value.find(' ') != value.npos ? "" : fmt::format(" {}={}", name, value);
}

std::optional<Granted> GrantedIn(std::string_view mark) {
  const auto user = ParseNumber<std::uint32_t>(FieldOf(mark, "user"));
  if (!user) return std::nullopt;
  return Granted{*user,
                 std::string(FieldOf(mark, "account")),
                 std::string(FieldOf(mark, "partition")),
                 {NumberFieldOf(mark, "jobcpus"),
                  ParseNumber<std::uint64_t>(FieldOf(mark, "jobmib")).value_or(0),
                  NumberFieldOf(mark, "jobgpus")}};
}

SharedSeat SeatIn(std::string_view mark) {
  const auto amount = [&](std::string_view name) {
    return std::clamp<std::int64_t>(ParseNumber<std::int64_t>(FieldOf(mark, name)).value_or(0), 0,
                                    Portion::kMost);
  };
  return {{amount("millicpus"), amount("bytes")},
          TimeFieldOf(mark, "seated").value_or(Time()),
          TimeFieldOf(mark, "until"),
          NumberFieldOf(mark, "gpus")};
}

std::vector<std::string> ListFieldOf(std::string_view mark, std::string_view name) {
  std::vector<std::string> items;
  std::istringstream list{std::string(FieldOf(mark, name))};
  for (std::string item; std::getline(list, item, ',');) items.push_back(item);
  return items;
}

template <typename List>
std::string ListField(std::string_view name, const List& items) {
  return NameField(name, fmt::format("{}", fmt::join(items, ",")));
}

// A list that is read only in part would be the wrong cores.
std::optional<Pinning> PinningIn(std::string_view mark) {
  Pinning pinning{.threads = NumberFieldOf(mark, "threads")};
  for (const std::string& item : ListFieldOf(mark, "cores")) {
    const auto core = ParseNumber<std::uint32_t>(item);
    if (!core) return std::nullopt;
    pinning.cores.push_back(*core);
  }
  for (const std::string& item : ListFieldOf(mark, "burst")) {
    const std::size_t colon = item.find(':');
    const auto most = ParseNumber<std::uint32_t>(std::string_view(item).substr(colon + 1));
    if (colon != item.npos && most) pinning.bursts[item.substr(0, colon)] = *most;
  }
  return pinning.cores.empty() ? std::nullopt : std::optional(std::move(pinning));
}

std::string PinningFields(const Pinning& pinning) {
  std::vector<std::string> bursts;
  for (const auto& [name, most] : pinning.bursts)
    bursts.push_back(fmt::format("{}:{}", name, most));
  return ListField("cores", pinning.cores) + NumberField("threads", pinning.threads) +
         ListField("burst", bursts);
}

// The text between the mark's brackets. The last one counts, so a mark within the user's own
// comment is only text.
std::string_view MarkIn(std::string_view comment) {
  // One past npos is 0, which loses to any place.
  const std::size_t start =
      std::max(comment.rfind(kOpening) + 1, comment.rfind(kLoanOpening) + 1) - 1;
  const std::size_t end = comment.find(']', start);
  return end == comment.npos ? "" : comment.substr(start + 1, end - start - 1);
}

}  // namespace

std::string MarkComment(std::string_view user_comment, const JobMark& mark) {
  return fmt::format("{}{}{}by={} key={} ns={} pod={} grace={} parent={}{}{}{}{}]", user_comment,
                     user_comment.empty() ? "" : " ",
                     mark.key.value.starts_with(kLoanKeyPrefix) ? kLoanOpening : kOpening,
                     mark.installation, mark.key.value, mark.ns, mark.pod,
                     mark.grace_period.count(), mark.parent.value,
                     mark.terms.empty() ? "" : " terms=", mark.terms,
                     NumberField("members", mark.members), mark.withdrawn ? " withdrawn=1" : "");
}

std::optional<JobMark> ReadJobMark(std::string_view comment) {
  const std::string_view text = MarkIn(comment);
  JobMark mark{.installation = std::string(FieldOf(text, "by")),
               .key = {std::string(FieldOf(text, "key"))},
               .ns = std::string(FieldOf(text, "ns")),
               .pod = std::string(FieldOf(text, "pod")),
               .grace_period = Seconds(NumberFieldOf(text, "grace")),
               .parent = {NumberFieldOf(text, "parent")},
               .terms = std::string(FieldOf(text, "terms")),
               .withdrawn = NumberFieldOf(text, "withdrawn") != 0,
               .members = NumberFieldOf(text, "members")};
  if (mark.installation.empty() || mark.key.value.empty() || mark.ns.empty()) return std::nullopt;
  if (text.starts_with(kVersion) == mark.key.value.starts_with(kLoanKeyPrefix)) return std::nullopt;
  return mark;
}

std::string WithdrawnComment(std::string_view comment) {
  return std::string(comment).insert(MarkIn(comment).end() - comment.begin(), " withdrawn=1");
}

std::string FormatPodMark(const PodMark& mark) {
  std::string text = fmt::format("{}by={} key={} job={} node={}", kVersion, mark.installation,
                                 mark.key.value, mark.job.value, mark.slurm_node);
  if (!mark.pod.value.empty()) text += " uid=" + mark.pod.value;
  text += TimeField("submitted", mark.submitted);
  text += NumberField("parent", mark.parent.value);
  if (!mark.terms.empty()) text += " terms=" + mark.terms;
  if (const auto& seat = mark.seat) {
    text += fmt::format(" millicpus={} bytes={}{}{}", seat->portion.millicpus, seat->portion.bytes,
                        TimeField("seated", seat->since), TimeField("until", seat->until));
    text += NumberField("gpus", seat->gpus);
  }
  text += NumberField("members", mark.members);
  if (mark.replace_before_time_limit) text += " replace=1";
  if (const auto& granted = mark.granted) {
    text += fmt::format(" user={}{}{}{}{}{}", granted->user, NameField("account", granted->account),
                        NameField("partition", granted->partition),
                        NumberField("jobcpus", granted->total.cpus),
                        NumberField("jobmib", granted->total.memory_mib),
                        NumberField("jobgpus", granted->total.gpus));
  }
  text += NameField("confined", kConfinements.at(static_cast<std::size_t>(mark.confinement)));
  text += ListField("limited", mark.limited);
  if (mark.pinning) text += PinningFields(*mark.pinning);
  return text;
}

std::optional<PodMark> ReadPodMark(const Pod& pod) {
  const std::string_view text = ValueOf(pod.annotations, names::kPlaceholder);
  if (!text.starts_with(kVersion)) return std::nullopt;
  PodMark mark{.installation = std::string(FieldOf(text, "by")),
               .key = {std::string(FieldOf(text, "key"))},
               .job = {NumberFieldOf(text, "job")},
               .slurm_node = std::string(FieldOf(text, "node")),
               .pod = {std::string(FieldOf(text, "uid"))},
               .parent = {NumberFieldOf(text, "parent")},
               .terms = std::string(FieldOf(text, "terms"))};
  mark.submitted = TimeFieldOf(text, "submitted");
  mark.replace_before_time_limit = NumberFieldOf(text, "replace") != 0;
  mark.granted = GrantedIn(text);
  const auto* confined = std::ranges::find(kConfinements, FieldOf(text, "confined"));
  if (confined != kConfinements.end())
    mark.confinement = Confinement(confined - kConfinements.begin());
  mark.limited = ListFieldOf(text, "limited");
  mark.pinning = PinningIn(text);
  // The format gives some fields only to keys with these prefixes.
  const bool of_gang = mark.key.value.starts_with(kGangKeyPrefix);
  const bool is_shared =
      mark.key.value.starts_with(kPoolKeyPrefix) || mark.key.value.starts_with(kLoanKeyPrefix);
  if (of_gang) mark.members = NumberFieldOf(text, "members");
  if (is_shared || mark.members != 0) mark.seat = SeatIn(text);
  const bool own_uid = mark.pod.value.empty() || mark.pod == pod.uid;
  const bool own_key = of_gang || is_shared || mark.key.value == pod.uid.value;
  if (mark.job.value == 0 || !own_uid || !own_key) return std::nullopt;
  return mark;
}

bool RunsOn(const Pod& pod, JobId id, const WorkloadKey& key) {
  if (pod.node_name.empty() || pod.Stopped()) return false;
  const auto own = ReadPodMark(pod);
  return own ? own->key == key && own->job == id : pod.uid.value == key.value;
}

std::string InstallationId(std::string_view instance, std::string_view own_namespace,
                           std::string_view cluster_uid) {
  return fmt::format("{}.{}", instance,
                     Digest(fmt::format("{}/{}", cluster_uid, own_namespace), 8));
}

std::string Digest(std::string_view text, std::size_t digits) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> hash{};
  SHA256(reinterpret_cast<const unsigned char*>(text.data()), text.size(), hash.data());
  const auto used = std::span(hash).first(std::min((digits + 1) / 2, hash.size()));
  return fmt::format("{:02x}", fmt::join(used, "")).substr(0, digits);
}

std::optional<JobId> JobInDrainReason(std::string_view reason) {
  if (!reason.starts_with(kDrainReasonPrefix)) return std::nullopt;
  return ParseJobId(reason.substr(kDrainReasonPrefix.size()));
}

std::optional<JobId> ParseJobId(std::string_view text) {
  const auto number = ParseNumber<std::uint32_t>(text);
  if (!number || *number == 0) return std::nullopt;
  return JobId{*number};
}

}  // namespace berth
