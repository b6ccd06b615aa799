#include "scheduler/core/ordering/terms.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "bridge/policy/text.h"
#include "bridge/protocol/mark.h"
#include "scheduler/core/base/request_settings.h"

namespace berth::core {
namespace {

// What a gang's members must agree on. Marks hold a digest of the values, so add to the end, and
// only a setting that is empty unless it is used.
std::vector<NamedSetting> SettingsOf(const JobRequest& request) {
  const auto number = [](std::optional<std::uint32_t> value) {
    return value ? std::to_string(*value) : "";
  };
  std::vector<NamedSetting> settings = TextSettingsOf(request);
  settings.insert(settings.begin(),
                  {{"user-id", number(request.user_id)}, {"group-id", number(request.group_id)}});
  settings.emplace_back("priority", number(request.priority));
  settings.emplace_back("timeout", number(request.time_limit_minutes));
  settings.emplace_back("segment", number(request.segment));
  settings.emplace_back("gres", fmt::format("{}", fmt::join(request.other_gres, ",")));
  settings.emplace_back("parent-placement", request.leaves_parent ? "anywhere" : "");
  return settings;
}

// The first setting in which two requests differ, other than their amounts.
std::string_view Difference(const JobRequest& a, const JobRequest& b) {
  const std::vector<NamedSetting> of_a = SettingsOf(a);
  const std::vector<NamedSetting> of_b = SettingsOf(b);
  const auto first = std::ranges::mismatch(of_a, of_b).in1;
  if (first != of_a.end()) return first->first;
  if (a.sharing != b.sharing) return "exclusive";
  return a.gpu_type != b.gpu_type ? "GPU type" : "";
}

std::string DigestOfSettings(const JobRequest& request) {
  std::string text;
  for (const auto& [name, value] : SettingsOf(request)) {
    if (!value.empty()) text += fmt::format("{}={}\n", name, value);
  }
  return Digest(text, 12);
}

// A leader often has no GPU, and so neither the GPU type nor the sharing that its workers have.
void InheritGpuSettings(JobRequest& request, const JobRequest& other) {
  if (request.gpus > 0 || other.gpus == 0) return;
  request.gpu_type = other.gpu_type;
  if (request.sharing == Sharing::kAnyone) request.sharing = other.sharing;
}

}  // namespace

Result<void> Accommodate(JobRequest& shared, const JobRequest& member) {
  JobRequest added = member;
  InheritGpuSettings(added, shared);
  InheritGpuSettings(shared, added);
  if (const auto setting = Difference(shared, added); !setting.empty()) {
    return Fail(fmt::format("its {} differs", setting));
  }
  shared.cpus = std::max(shared.cpus, added.cpus);
  shared.memory_mib = std::max(shared.memory_mib, added.memory_mib);
  shared.not_before = std::max(shared.not_before, added.not_before);
  // A limit that one member's deadline implies must not cut another short.
  shared.implied_minutes = shared.implied_minutes && added.implied_minutes
                               ? std::max(shared.implied_minutes, added.implied_minutes)
                               : std::nullopt;
  if (added.gpus > 0)
    shared.exact_gpus = added.exact_gpus && (shared.exact_gpus || shared.gpus == 0);
  shared.all_gpus = shared.all_gpus || added.all_gpus;
  shared.confinement = std::min(shared.confinement, added.confinement);
  shared.gpus = std::max(shared.gpus, added.gpus);
  return {};
}

void CopyWholeJobSettings(const JobRequest& from, JobRequest& to) {
  const auto settings = [](auto& it) {
    return std::tie(it.name, it.user_id, it.group_id, it.account, it.wckey, it.comment, it.licenses,
                    it.working_dir, it.priority, it.nice, it.dependency, it.begin, it.not_before,
                    it.time_limit_minutes, it.implied_minutes, it.leaves_parent);
  };
  settings(to) = settings(from);
}

Result<void> AgreeOnWholeJob(JobRequest& shared, const JobRequest& member) {
  JobRequest on_same_nodes = shared;
  CopyWholeJobSettings(member, on_same_nodes);
  return Accommodate(shared, on_same_nodes);
}

std::string TermsOf(const JobRequest& shared) {
  return fmt::format("{}.{}.{}", DigestOfSettings(shared), static_cast<int>(shared.sharing),
                     Digest(shared.gpu_type, 4));
}

std::string TermsOf(const Order& order) {
  if (order.components.empty()) return TermsOf(order.planned);
  std::vector<std::string> shapes;
  shapes.reserve(order.components.size());
  for (const Order& it : order.components)
    shapes.push_back(fmt::format("{}:{}", TermsOf(it.planned), DigestOfSize(it.parts.front())));
  return fmt::format("{}", fmt::join(shapes, ","));
}

std::vector<ShapeTerms> ShapesIn(const std::string& terms) {
  std::vector<ShapeTerms> shapes;
  for (const std::string& shape : text::Split(terms)) {
    const std::size_t colon = shape.find(':');
    shapes.push_back({shape.substr(0, colon), colon == shape.npos ? "" : shape.substr(colon + 1)});
  }
  return shapes;
}

std::string DigestOfSize(const Part& member) {
  return Digest(
      fmt::format("{} {} {}", member.portion.millicpus, member.portion.bytes, member.gpus), 6);
}

bool AgreesToTerms(const std::string& terms, bool gang_has_gpus, const JobRequest& member) {
  if (member.gpus > 0 || !gang_has_gpus) return terms == TermsOf(member);
  // It inherits the gang's GPU type, and its sharing unless it has its own.
  std::string start = DigestOfSettings(member) + ".";
  if (member.sharing != Sharing::kAnyone)
    start += fmt::format("{}.", static_cast<int>(member.sharing));
  return terms.starts_with(start);
}

}  // namespace berth::core
