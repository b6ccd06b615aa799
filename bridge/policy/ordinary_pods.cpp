#include "bridge/policy/ordinary_pods.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "bridge/policy/grace_period.h"
#include "bridge/policy/settings.h"
#include "bridge/policy/text.h"
#include "bridge/protocol/holder.h"

namespace berth {
namespace {

// With a comma on each side of every item, so that a search for one needs no splitting.
std::string Searchable(const auto& items) {
  std::string list = ",";
  for (const auto& item : items) list.append(item).append(",");
  return list;
}

// The policy always sets both limits.
bool IsOrdinaryPartition(const Config& config, const std::string& name, const Surroundings& site) {
  const Pod trial{.annotations = {{std::string(KeyOf(Setting::kPartition)), name}},
                  .grace_period = Seconds(0),
                  .requests = {{"cpu", Quantity{1000}}, {"memory", Quantity{1000}}}};
  const auto plan = PlanPlaceholder(config, trial, site);
  return plan && plan->warnings.empty() && !config.observe &&
         plan->request.confinement == Confinement::kCpuAndMemory;
}

// Labels and annotations that mean something to admission, under any prefix or as they stand.
std::set<std::string_view> KeysOfNote() {
  std::set<std::string_view> keys(std::begin(names::kOtherSchedulersGangs),
                                  std::end(names::kOtherSchedulersGangs));
  keys.insert({names::kPodGroup, names::kLwsName});
  for (const auto& [key, setting] : names::kSpellings) keys.insert(key.substr(key.find('/') + 1));
  return keys;
}

// Each is PATTERN=USERS, and the first that matches counts.
std::string ClosestRulesFirst(const Config& config) {
  std::multimap<std::size_t, std::string, std::greater<>> by_letters;
  for (const auto& [pattern, users] : config.namespace_users) {
    const std::size_t letters =
        std::ranges::count_if(pattern, [](char c) { return c != '*' && !std::isupper(c); });
    by_letters.emplace(letters, pattern + "=" + text::Join(FormatUserList(users), ","));
  }
  std::vector<std::string> rules;
  for (const auto& [letters, rule] : by_letters) rules.push_back(rule);
  return text::Join(rules, "\n");
}

std::string DistinctTolerations(const Config& config) {
  std::vector<std::string> lines;
  for (const auto& [key, op, value, effect] : config.tolerations) {
    std::string line = fmt::format("{},{},{},{}", key, op, value, effect);
    if (!text::Contains(lines, line)) lines.push_back(std::move(line));
  }
  return text::Join(lines, "\n");
}

}  // namespace

StringMap RulesForOrdinaryPods(const Config& config, Surroundings site,
                               const std::vector<std::string>& partitions) {
  const Namespace trial{.annotations = {{std::string(names::kUsers), "root"}}};
  site.ns = &trial;
  site.at_admission = true;
  std::vector<std::string> ordinary = partitions;
  ordinary.emplace_back();  // For a pod that names none.
  std::erase_if(ordinary, [&](const auto& it) { return !IsOrdinaryPartition(config, it, site); });

  const bool lowers = LoweredGracePeriod(config, nullptr, site.kill_wait).has_value();
  return {{"partitions", Searchable(ordinary)},
          {"keysOfNote", Searchable(KeysOfNote())},
          {"namespaceUsers", ClosestRulesFirst(config)},
          {"tolerations", DistinctTolerations(config)},
          {"longestGrace", std::to_string(LongestGracePeriod(config, site.kill_wait).count())},
          {"lowersGrace", lowers ? "true" : "false"},
          {"poolMillicpus", std::to_string(Profile().pool.max_cpus * Portion::kMillicpusInCpu)},
          {"jobsCallers", "system:serviceaccount:" + NamespaceOfAccounts(config.instance) + ":"}};
}

}  // namespace berth
