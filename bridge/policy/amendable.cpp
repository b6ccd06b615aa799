#include "bridge/policy/amendable.h"

#include <algorithm>
#include <tuple>

#include "bridge/model/hostlist.h"

namespace berth {
namespace {

// Calls `visit` with each amendable setting, once for each field that it has.
template <typename Visit>
void ForEachAmendable(Visit visit) {
  using enum names::Setting;
  visit(kJobName, &JobRequest::name);
  visit(kPartition, &JobRequest::partition);
  visit(kAccount, &JobRequest::account);
  visit(kQos, &JobRequest::qos);
  visit(kReservation, &JobRequest::reservation);
  visit(kWckey, &JobRequest::wckey);
  visit(kConstraints, &JobRequest::constraints);
  visit(kPrefer, &JobRequest::prefer);
  visit(kComment, &JobRequest::comment);
  visit(kLicenses, &JobRequest::licenses);
  visit(kRequiredNodes, &JobRequest::required_nodes);
  visit(kExcludedNodes, &JobRequest::excluded_nodes);
  visit(kPriority, &JobRequest::priority);
  visit(kNice, &JobRequest::nice);
  visit(kDependency, &JobRequest::dependency);
  visit(kBegin, &JobRequest::begin);
  visit(kBegin, &JobRequest::not_before);
  visit(kTimeLimit, &JobRequest::time_limit_minutes);
  visit(kTimeLimit, &JobRequest::implied_minutes);
}

auto FixedPartOf(const JobRequest& it) {
  return std::tie(it.user_id, it.group_id, it.working_dir, it.segment, it.sharing, it.min_nodes,
                  it.max_nodes, it.gpus, it.gpu_type, it.other_gres, it.confinement,
                  it.leaves_parent);
}

}  // namespace

bool IsAmendable(names::Setting setting) {
  bool found = false;
  ForEachAmendable([&](names::Setting it, auto) { found = found || it == setting; });
  return found;
}

bool CanAmendTo(names::Setting setting, const JobRequest& request) {
  using enum names::Setting;
  const std::pair<names::Setting, const std::string*> with_defaults[] = {
      {kPartition, &request.partition},
      {kAccount, &request.account},
      {kQos, &request.qos},
      {kWckey, &request.wckey}};
  return std::ranges::none_of(
      with_defaults, [&](const auto& it) { return it.first == setting && it.second->empty(); });
}

SettingSet SettingsThatDiffer(const JobRequest& a, const JobRequest& b) {
  SettingSet settings;
  ForEachAmendable([&](names::Setting setting, auto field) {
    if (a.*field != b.*field) settings.insert(setting);
  });
  return settings;
}

void CopySettings(const SettingSet& settings, const JobRequest& from, JobRequest& to) {
  ForEachAmendable([&](names::Setting setting, auto field) {
    if (settings.contains(setting)) to.*field = from.*field;
  });
}

std::uint32_t CountRequiredNodes(const JobRequest& request) {
  // Policy has refused any list that does not expand.
  const auto nodes = ExpandHostList(request.required_nodes).value_or(std::vector<std::string>());
  return std::set(nodes.begin(), nodes.end()).size();
}

// The layout of a job's nodes follows from how many it must have.
bool NeedsNewJob(const JobRequest& before, const JobRequest& after) {
  const auto can_amend = [&](names::Setting setting) { return CanAmendTo(setting, after); };
  return FixedPartOf(before) != FixedPartOf(after) || after.cpus > before.cpus ||
         after.memory_mib > before.memory_mib ||
         CountRequiredNodes(after) > std::max(CountRequiredNodes(before), 1U) ||
         !std::ranges::all_of(SettingsThatDiffer(before, after), can_amend);
}

}  // namespace berth
