#include "scheduler/doctor/access_checks.h"

#include <fmt/core.h>

#include <map>
#include <set>

#include "bridge/policy/access.h"
#include "bridge/policy/text.h"
#include "bridge/protocol/mark.h"

namespace berth::doctor {
namespace {

using enum Verdict;

Surroundings SurroundingsIn(const Namespace& ns, const Facts& facts) {
  return {.kill_wait = Seconds(86'400),
          .ns = &ns,
          .slurm_user_id = facts.settings->slurm_user_id,
          .look_up = facts.look_up,
          .at_admission = true};
}

// The user whom a pod runs as, or else the one that it names; empty for neither.
std::string UserOf(const Pod& pod) {
  if (const auto mark = ReadPodMark(pod); mark && mark->granted) {
    return std::to_string(mark->granted->user);
  }
  for (const auto& [key, value] : pod.annotations) {
    if (SettingOf(key) == Setting::kUserId) return CanonicalValue(key, value).value_or("");
  }
  return "";
}

// Empty if nothing is wrong.
std::string FaultOf(const Config& config, const Facts& facts, const Namespace& ns,
                    const std::set<std::string>& users) {
  const auto access = Access::Of(config, ns);
  std::vector<std::string> barred;
  for (const std::string& user : users) {
    if (user.empty() || (access && access->Allows(user, SurroundingsIn(ns, facts)))) continue;
    barred.push_back(text::Quote(user));
  }
  const std::string pods = barred.empty() ? "" : "pods are " + FirstFew(barred, ", ");
  if (access) return pods.empty() ? "" : fmt::format("{} (its {}, not allowed)", ns.name, pods);
  const bool has_marks =
      !ValueOf(ns.annotations, names::kUsers).empty() || ns.labels.contains(names::kProfile);
  return fmt::format("{} ({}{}{})", ns.name, has_marks ? access.error() : "no user",
                     pods.empty() ? "" : "; its ", pods);
}

// Asks the real policy, since a profile may forbid a user whom the namespace allows.
bool AdmitsRoot(const Config& config, const Facts& facts, const Namespace& ns) {
  Pod pod{.ns = ns.name, .name = "probe", .scheduler_name = config.scheduler.names.front()};
  pod.grace_period = Seconds(0);
  pod.requests = {{"cpu", Quantity::Whole(1)}, {"memory", Quantity::Whole(1 << 20)}};
  // A profile that forbids the annotation may still leave the default.
  for (const StringMap& annotations :
       {StringMap{{std::string(KeyOf(Setting::kUserId)), "0"}}, StringMap()}) {
    pod.annotations = annotations;
    const auto plan = PlanPlaceholder(config, pod, SurroundingsIn(ns, facts));
    if (plan && plan->request.user_id == 0) return true;
  }
  return false;
}

}  // namespace

Finding ExamineAccess(const Config& config, const Facts& facts) {
  std::map<std::string, std::set<std::string>> users;  // By namespace.
  for (const PodPtr& pod : *facts.pods) {
    if (text::Contains(config.scheduler.names, pod->scheduler_name)) {
      users[pod->ns].insert(UserOf(*pod));
    }
  }
  std::vector<std::string> faults;
  for (const Namespace& ns : *facts.namespaces) {
    if (!users.contains(ns.name)) continue;
    std::string fault = FaultOf(config, facts, ns, users.at(ns.name));
    if (!fault.empty()) faults.push_back(std::move(fault));
  }
  if (faults.empty()) return {kOk, "each namespace that has pods for Berth has their users"};
  // The list is whole, since an upgrade is prepared from it.
  return {kWarning, "pods would get no new job in " + text::Join(faults, "; "),
          fmt::format("for each, run {}, or add a rule to namespaceUsers",
                      CommandToAllow("NAME", "USER,..."))};
}

Finding ExamineRoot(const Config& config, const Facts& facts) {
  Config unpinned = config;
  // The webhook would give a pod these.
  for (auto& [name, profile] : unpinned.profiles) UnpinSpec(profile);
  std::vector<std::string> open;
  for (const Namespace& ns : *facts.namespaces) {
    // Whoever can create a pod in one of these is an administrator already.
    const bool is_system = ns.name.starts_with("kube-") || ns.name == config.own_namespace;
    if (!(is_system && config.scheduler.cluster_scope) && AdmitsRoot(unpinned, facts, ns)) {
      open.push_back(ns.name);
    }
  }
  if (open.empty()) return {kOk, "no namespace lets a pod be Slurm's root"};
  return {kWarning, "anyone who can create a pod can be Slurm's root in " + FirstFew(open, ", "),
          "unless that is meant, take root out of those namespaces' users"};
}

}  // namespace berth::doctor
