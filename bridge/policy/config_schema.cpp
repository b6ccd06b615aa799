#include "bridge/policy/config_schema.h"

#include <fmt/core.h>

#include "bridge/policy/pinned_spec.h"
#include "bridge/policy/queue_control.h"
#include "bridge/policy/settings.h"
#include "bridge/policy/text.h"

namespace berth {
namespace {

using namespace fields;

bool IsCidr(std::string_view cidr) {
  const std::size_t slash = cidr.find('/');
  const bool v6 = cidr.find(':') != std::string_view::npos;
  return slash != std::string_view::npos &&
         (v6 ? text::IsIpv6 : text::IsIpv4)(cidr.substr(0, slash)) &&
         text::ParseWhole(cidr.substr(slash + 1), v6 ? 128 : 32);
}

bool IsTag(std::string_view tag) {
  const std::size_t equals = tag.find('=');
  return text::IsQualifiedName(tag.substr(0, equals)) &&
         (equals == std::string_view::npos || text::IsLabelValue(tag.substr(equals + 1)));
}

// HOST:PORT, or empty for anything but http://HOST[:PORT].
std::string EndpointOf(std::string_view url) {
  if (!url.starts_with("http://")) return "";
  url.remove_prefix(7);
  if (url.ends_with('/')) url.remove_suffix(1);
  const bool v6 = url.starts_with('[');
  const std::size_t end = url.find(v6 ? ']' : ':');
  if (v6 && end == std::string_view::npos) return "";
  const std::string_view host = v6 ? url.substr(1, end - 1) : url.substr(0, end);
  const std::string_view rest = url.substr(host.size() + (v6 ? 2 : 0));
  const auto port = rest.empty()            ? 80
                    : rest.starts_with(':') ? text::ParseWhole(rest.substr(1), 65535).value_or(0)
                                            : 0;
  const bool valid = v6 ? text::IsIpv6(host) : text::IsDnsName(text::Lower(host));
  return valid && port != 0 ? fmt::format("{}:{}", host, port) : "";
}

Codec HoldUrls(std::vector<std::string>& endpoints) {
  constexpr Form kUrl{[](std::string_view url) { return !EndpointOf(url).empty(); },
                      "a URL of the form http://HOST[:PORT]"};
  return {[&endpoints, kUrl](const Yaml& node) {
            for (const std::string& url : ReadList(node, kUrl))
              endpoints.push_back(EndpointOf(url));
          },
          [&endpoints] {
            std::vector<std::string> urls;
            for (const std::string& endpoint : endpoints) {
              const std::size_t colon = endpoint.rfind(':');
              urls.push_back(endpoint.find(':') == colon
                                 ? "http://" + endpoint
                                 : fmt::format("http://[{}]{}", endpoint.substr(0, colon),
                                               endpoint.substr(colon)));
            }
            return ListOf(urls);
          }};
}

Codec KindOrAuto(std::optional<PlaceholderKind>& kind) {
  return {
      [&kind](const Yaml& node) {
        std::string word;
        Choice(word, {"auto", "allocation", "batch"}).read(node);
        if (word == "allocation") kind = PlaceholderKind::kAllocation;
        if (word == "batch") kind = PlaceholderKind::kBatch;
      },
      [&kind] {
        return Scalar(!kind ? "auto" : kind == PlaceholderKind::kBatch ? "batch" : "allocation");
      }};
}

// `words` are in the order of the enumeration, whose first value is the default.
template <typename Enumeration>
Codec Enumerated(Enumeration& value, const std::vector<std::string>& words) {
  return {[&value, words](const Yaml& node) {
            std::string word = words.front();
            Choice(word, words).read(node);
            value = Enumeration(std::ranges::find(words, word) - words.begin());
          },
          [&value, words] { return Scalar(words[static_cast<std::size_t>(value)]); }};
}

Codec DescribeGpus(Config::Gpus& gpus) {
  constexpr Form kGresName{[](std::string_view name) {
                             const auto gres = ParseGres(name);
                             return gres && gres->size() == 1 && gres->front().name == name;
                           },
                           "the name of a GRES with no type or count, such as nic"};
  return Section({{"assignment", Enumerated(gpus.assignment, {"auto", "dra", "count"})},
                  {"indexOrder", Enumerated(gpus.index_order, {"auto", "pci", "minor"})},
                  {"deviceClasses", Map(gpus.device_classes, kDnsName, kGresName)}});
}

Codec DescribeGracePeriod(GraceSettings& grace) {
  // In the order of OverKillWait.
  static const std::vector<std::string> kWords{"refuse", "shorten", "hold"};
  auto& choice = grace.over_kill_wait;
  const Codec over_kill_wait{
      [&choice](const Yaml& node) {
        std::string word;
        Choice(word, kWords).read(node);
        if (!word.empty()) choice = OverKillWait(std::ranges::find(kWords, word) - kWords.begin());
      },
      [&choice] { return choice ? Scalar(kWords[static_cast<std::size_t>(*choice)]) : Yaml(); }};
  return Section({{"overKillWait", over_kill_wait}, {"max", WholeSeconds(grace.max)}});
}

void CheckAnnotations(const Yaml& node) {
  std::map<Setting, const Yaml*> seen;
  for (const Yaml& entry : node.children) {
    const auto setting = SettingOf(entry.key);
    const auto unprefixed = setting ? std::nullopt : SettingNamed(entry.key);
    if (const auto intended =
            unprefixed ? std::string(KeyOf(*unprefixed)) : IntendedKey(entry.key)) {
      Refuse(entry, fmt::format("unknown annotation {}; the nearest valid key is \"{}\"",
                                text::Quote(entry.key), *intended));
    }
    if (std::ranges::count(names::kWrittenByBinding, entry.key) > 0 || setting == Setting::kGang ||
        setting == Setting::kParentJob) {
      Refuse(entry, "a profile cannot set " + entry.key);
    }
    if (!setting) continue;
    const auto value = CanonicalValue(entry.key, entry.text);
    if (!value) Refuse(entry, value.error());
    if (value->empty()) Refuse(entry, entry.key + " is empty: to forbid it, use denyAnnotations");
    const Yaml& first = *seen.emplace(*setting, &entry).first->second;
    if (CanonicalValue(first.key, first.text) != value) {
      Refuse(entry, fmt::format("{} and {} disagree: remove one", first.key, entry.key));
    }
  }
}

Codec Annotations(StringMap& annotations) {
  return Checked(Map(annotations, kQualifiedName, kAnyText), CheckAnnotations);
}

Codec DeniedKeys(std::vector<std::string>& denied) {
  return Checked(List(denied, kQualifiedName), [&denied](const Yaml& node) {
    for (const std::string& name : denied) {
      const bool is_short = name.find('/') == std::string::npos;
      const auto intended = IntendedKey(is_short ? std::string(names::kSunkPrefix) + name : name);
      if (SettingNamed(name) || !intended) continue;
      Refuse(node, fmt::format("unknown annotation \"{}\"; the nearest valid key is \"{}\"", name,
                               *intended));
    }
  });
}

Codec DescribeEgressMode(EgressMode& mode) {
  Codec codec =
      Checked(Section({{"type", Choice(mode.type, {"internet", "none", "all", "allowlist"})},
                       {"cidrs", List(mode.cidrs, {IsCidr, "a network such as 10.0.0.0/8"})}}),
              [&mode](const Yaml& node) {
                if (mode.type.empty())
                  Refuse(node, "give a type: internet, none, all or allowlist");
                if ((mode.type == "allowlist") == mode.cidrs.empty()) {
                  Refuse(node, "type allowlist, and no other, takes cidrs");
                }
              });
  codec.reads_null = true;
  return codec;
}

Codec DescribeNamespace(Profile& p) {
  constexpr Form kPrefix{[](std::string_view prefix) {
                           return prefix.size() <= 30 &&
                                  text::IsDnsLabel(std::string(prefix) + "x");
                         },
                         "up to 30 lower-case letters, digits and hyphens"};
  return Checked(Section({{"strategy", Choice(p.namespace_strategy, {"per-user", "static"})},
                          {"name", Text(p.namespace_name, kDnsLabel)},
                          {"prefix", Text(p.namespace_prefix, kPrefix)},
                          {"autoCreate", Flag(p.create_namespace)}}),
                 [&p](const Yaml& node) {
                   if ((p.namespace_strategy == "static") == p.namespace_name.empty()) {
                     Refuse(node, "strategy static, and no other, takes a name");
                   }
                 });
}

Codec DescribeEgress(Profile& p) {
  return Checked(Section({{"default", Text(p.default_egress, kLabelValue)},
                          {"modes", Named(p.egress_modes, DescribeEgressMode)}}),
                 [&p](const Yaml& node) {
                   if (p.default_egress.empty() || p.egress_modes.contains(p.default_egress))
                     return;
                   Expected(*node.Find("default"), "a default that is one of the modes");
                 });
}

// The key alone turns pooling on. `false` lets a later file turn it off.
Codec DescribePool(Profile& p) {
  const Codec limits = Section(
      {{"maxCpus", Count(p.pool.max_cpus)}, {"idleTimeout", Interval(p.pool.idle_timeout)}});
  return {[&p, limits](const Yaml& node) {
            const auto flag = text::ParseBool(node.text);
            p.pools = flag.value_or(true);
            if (!flag && node.kind != Yaml::Kind::kNull) limits.read(node);
            if (p.pool.max_cpus > kMostCpus) {
              Expected(*node.Find("maxCpus"), fmt::format("a maxCpus of at most {}", kMostCpus));
            }
          },
          [&p, limits] { return p.pools ? limits.write() : Yaml(); }, /*reads_null=*/true};
}

Codec DescribeProfile(Profile& p) {
  return Section({
      {"tags", List(p.tags, {IsTag, "a label's key, or KEY=VALUE"})},
      {"pod",
       Section({
           {"metadata", Section({{"labels", Map(p.labels, kQualifiedName, kLabelValue)},
                                 {"annotations", Annotations(p.pinned)}})},
           {"spec", Section({{"schedulerName", Text(p.scheduler_name, kDnsName)},
                             {"terminationGracePeriodSeconds", WholeSeconds(p.grace_period)},
                             {"runtimeClassName", Text(p.runtime_class, kDnsName)},
                             {"priorityClassName", Text(p.priority_class, kDnsName)},
                             {"nodeSelector", Map(p.node_selector, kQualifiedName, kLabelValue)},
                             {"affinity", AffinityField(p.affinity)},
                             {"tolerations", Tolerations(p.tolerations)}})},
       })},
      {"defaultRequests", Requests(p.default_requests)},
      {"defaultAnnotations", Annotations(p.default_annotations)},
      {"onConflict", Either(p.reject_conflicts, "override", "reject")},
      {"allow", Section({{"userIds", AllowedIds(p.allow.user_ids)},
                         {"groupIds", AllowedIds(p.allow.group_ids)},
                         {"accounts", AllowedNames(p.allow.accounts)},
                         {"partitions", AllowedNames(p.allow.partitions)},
                         {"qos", AllowedNames(p.allow.qos)},
                         {"reservations", AllowedNames(p.allow.reservations)}})},
      {"denyAnnotations", DeniedKeys(p.deny_annotations)},
      {"gracePeriod", DescribeGracePeriod(p.grace)},
      {"pool", DescribePool(p)},
      {"runAsSlurmUser", Flag(p.runs_as_slurm_user)},
      {"trustImageGroups", Flag(p.trusts_image_groups)},
      {"slurmVariables", Flag(p.gives_slurm_variables)},
      {"namespace", DescribeNamespace(p)},
      {"network", Section({{"egress", DescribeEgress(p)}})},
  });
}

Codec DescribeScheduler(Config::Scheduler& s) {
  return Section({
      {"name", Checked(List(s.names, kDnsName),
                       [&s](const Yaml& node) {
                         if (s.names.empty()) s.names = Config::Scheduler().names;
                         if (text::Contains(s.names, "default-scheduler")) {
                           Refuse(node, "default-scheduler is kube-scheduler's name: use another");
                         }
                       })},
      {"scope", Section({{"type", Either(s.cluster_scope, "namespace", "cluster")},
                         {"namespaces", List(s.namespaces, kDnsLabel)}})},
      {"gpuTypes", Map(s.gpu_types, kLabelValue, kLabelValue)},
      {"pollInterval", Interval(s.poll_interval)},
      {"terminationOffset", WholeSeconds(s.termination_offset)},
      {"timeLimitWarning", WholeSeconds(s.time_limit_warning)},
      {"replacementTime", WholeSeconds(s.replacement_time)},
      {"nodeWaitTimeout", WholeSeconds(s.node_wait_timeout)},
      {"markUnschedulable", Either(s.spares_autoscalers, "always", "when-a-node-helps")},
      {"orphanJobSweep", Section({{"enabled", Flag(s.orphan_job_sweep.enabled)},
                                  {"interval", Interval(s.orphan_job_sweep.interval)},
                                  {"dryRun", Flag(s.orphan_job_sweep.dry_run)}})},
  });
}

UserList ReadUsersOfRule(const Yaml& rule) {
  const auto users = ParseUserList(text::Join(ReadList(rule, kAnyText), ","));
  if (!users) Refuse(rule, users.error());
  if (text::Contains(users->named, kNameWildcard) && !text::Mentions(rule.key, {kNameWildcard})) {
    Refuse(rule,
           "NAME stands for a part of the namespace's name: put it there too, as in user-NAME");
  }
  return *users;
}

Codec DescribeNamespaceUsers(std::map<std::string, UserList>& rules) {
  constexpr Form kPattern{IsNamespacePattern,
                          "a namespace's name, of which one part may be * or NAME"};
  return {[&rules, kPattern](const Yaml& node) {
            if (node.kind != Yaml::Kind::kMap)
              Expected(node, "a map of namespaces to users, such as user-NAME: NAME");
            for (const Yaml& rule : node.children) {
              ReadText({Yaml::Kind::kScalar, rule.key, {}, {}, rule.place}, kPattern);
              ReadChild(rule, {[&](const Yaml&) { rules[rule.key] = ReadUsersOfRule(rule); }});
            }
          },
          [&rules] {
            Yaml map{Yaml::Kind::kMap};
            for (const auto& [pattern, users] : rules) {
              map.children.push_back(ListOf(FormatUserList(users)));
              map.children.back().key = pattern;
            }
            return map;
          }};
}

Codec DescribeCredentials(Config::Credentials& c) {
  constexpr Form kServer{[](std::string_view url) {
                           return url.starts_with("https://") && url.size() > 8 &&
                                  url.find_first_of(" \t\n") == url.npos;
                         },
                         "a URL of the form https://HOST[:PORT]"};
  const Codec users{[&c](const Yaml& node) { c.users = ReadUsersOfRule(node); },
                    [&c] { return ListOf(FormatUserList(c.users)); }};
  return Section({{"users", users},
                  {"profile", Text(c.profile, kLabelValue)},
                  {"podSecurity", Choice(c.pod_security, {"baseline", "restricted"})},
                  {"apiServer", Text(c.api_server, kServer)}});
}

// A class with no value means nothing in Slurm, and its pods are not warned of that.
Codec DescribePriorityClass(PriorityMapping& mapping) {
  constexpr Form kQos{
      [](std::string_view qos) { return CanonicalValue(KeyOf(Setting::kQos), qos).has_value(); },
      "the name of a QOS"};
  constexpr Form kNice{[](std::string_view nice) { return ParseNice(nice).value_or(-1) >= 0; },
                       "a whole number that is not negative, since Slurm takes no other from an "
                       "ordinary user; to raise a class, give it a qos"};
  return Section({{"qos", Text(mapping.qos, kQos)}, {"nice", Text(mapping.nice, kNice)}});
}

Codec DescribeLeaderElection(Config::LeaderElection& e) {
  return Checked(Section({{"enabled", Flag(e.enabled)},
                          {"leaseDuration", Interval(e.lease_duration)},
                          {"renewDeadline", Interval(e.renew_deadline)},
                          {"retryPeriod", Interval(e.retry_period)}}),
                 [&e](const Yaml& node) {
                   if (e.lease_duration > e.renew_deadline && e.renew_deadline > e.retry_period)
                     return;
                   Refuse(node,
                          fmt::format("leaseDuration ({} ms) must exceed renewDeadline ({} ms), "
                                      "which must exceed retryPeriod ({} ms)",
                                      e.lease_duration.count(), e.renew_deadline.count(),
                                      e.retry_period.count()));
                 });
}

}  // namespace

Codec DescribeConfig(Config& c) {
  return Section({
      {"instance", Text(c.instance, kDnsLabel)},
      {"namespace", Text(c.own_namespace, kDnsLabel)},
      {"mode", Either(c.observe, "schedule", "observe")},
      {"scheduler", DescribeScheduler(c.scheduler)},
      {"placeholder", Section({{"kind", KindOrAuto(c.placeholder.kind)},
                               {"holdUrl", HoldUrls(c.placeholder.hold_endpoints)}})},
      {"slurm", Section({{"killWait", WholeSeconds(c.slurm.kill_wait)},
                         {"maxCallsPerSecond", Count(c.slurm.max_calls_per_second)}})},
      {"leaderElection", DescribeLeaderElection(c.leader_election)},
      {"nodes", Section({{"mapping", Map(c.nodes.mapping, kSlurmName, kDnsName)},
                         {"syncCordon", Flag(c.nodes.sync_cordon)},
                         {"publishCondition", Flag(c.nodes.publish_condition)},
                         {"external", Section({{"enabled", Flag(c.nodes.external)}})}})},
      {"gpus", DescribeGpus(c.gpus)},
      {"confinement", Section({{"enabled", Flag(c.confines)}})},
      {"gracePeriod", DescribeGracePeriod(c.grace)},
      {"gangs", Section({{"jobs", Either(c.gang_all_jobs, "annotated", "always")}})},
      {"namespaceUsers", DescribeNamespaceUsers(c.namespace_users)},
      {"credentials", DescribeCredentials(c.credentials)},
      {"partitionAllowlist", List(c.partition_allowlist, kSlurmName)},
      {"priorityClasses", Named(c.priority_classes, DescribePriorityClass, kDnsName)},
      {"defaultRequests", Requests(c.default_requests)},
      {"tolerations", Tolerations(c.tolerations)},
      {"profileConfig", Named(c.profiles, DescribeProfile)},
  });
}

}  // namespace berth
