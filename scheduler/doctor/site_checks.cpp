#include "scheduler/doctor/site_checks.h"

#include <fmt/format.h>

#include "bridge/policy/grace_period.h"
#include "bridge/policy/text.h"
#include "scheduler/core/slurm_view/placeholder_kind.h"
#include "scheduler/doctor/external_checks.h"
#include "scheduler/placement/hold_rules.h"

namespace berth::doctor {
namespace {

using enum Verdict;

// Each method is one check.
class SiteExaminer {
 public:
  SiteExaminer(const Config& config, const Facts& facts)
      : config_(config), facts_(facts), settings_(*facts.settings) {}

  Finding Guard() const {
    const auto kind = config_.placeholder.kind;
    if (kind == PlaceholderKind::kBatch) return {kOk, "batch placeholders need no guard"};
    if (HasOnlyExternalNodes(config_, facts_)) return {kOk, "nodes with no slurmd need no guard"};
    if (std::ranges::any_of(settings_.epilogs, core::NamesGuard)) {
      return {kOk, "slurm.conf names the guard"};
    }
    return {kFailure, "no Epilog is the guard, so no pod gets a node that has a slurmd",
            "install berth-epilog on every node and add Epilog=/usr/libexec/berth/berth-epilog; or "
            "set placeholder.kind: batch, which holds no node while Berth is down"};
  }

  Finding GracePeriods() const {
    const Seconds usual = LongestGracePeriod(config_, settings_.kill_wait);
    std::vector<GraceRule> rules{GraceRuleOf(config_, nullptr)};
    for (const auto& [name, profile] : config_.profiles)
      rules.push_back(GraceRuleOf(config_, &profile));
    std::erase_if(rules, [&](const GraceRule& rule) {
      return rule.over_kill_wait != OverKillWait::kHold || rule.max <= usual;
    });
    if (rules.empty()) return {kOk, "no node is held beyond KillWait"};
    if (HasOnlyExternalNodes(config_, facts_))
      return {kOk, "with no slurmd, Berth itself holds the nodes"};
    const GraceRule longest = std::ranges::max(rules, {}, &GraceRule::max);
    if (config_.placeholder.kind.value_or(core::ChooseKind(settings_).kind) ==
        PlaceholderKind::kBatch) {
      return {kWarning,
              "batch placeholders cannot hold a node beyond KillWait, so hold acts as shorten",
              "use allocation placeholders, which need the guard"};
    }
    if (const Seconds held = LongestHold(config_, longest, settings_.epilog_timeout);
        held < longest.max) {
      return {kWarning,
              fmt::format("Slurm's Epilog time-out allows a pod {} s, and gracePeriod.max is {} s",
                          std::max(held, usual).count(), longest.max.count()),
              fmt::format("raise EpilogTimeout, or PrologEpilogTimeout, to {} or more",
                          (*settings_.epilog_timeout + longest.max - held).count())};
    }
    return {kOk, fmt::format("the guard holds a node for up to {} s", longest.max.count())};
  }

  Finding Epilog() const {
    const auto& epilogs = settings_.epilogs;
    const auto kind = config_.placeholder.kind.value_or(core::ChooseKind(settings_).kind);
    if (kind == PlaceholderKind::kBatch || std::ranges::none_of(epilogs, core::NamesGuard)) {
      return {kOk, "no guard is in use"};
    }
    if (!core::NamesGuard(epilogs.front())) {
      return {
          kFailure,
          fmt::format("{} runs before the guard, so it may clean up while a pod is alive",
                      text::Quote(epilogs.front())),
          "make the guard the first Epilog= line; under Slinky, the first name in epilogScripts"};
    }
    // The guard waits for KillWait, and Berth then needs a moment to drain the node.
    if (const Seconds needed = settings_.kill_wait + Seconds(10);
        settings_.epilog_timeout && *settings_.epilog_timeout < needed) {
      return {kFailure,
              fmt::format("Slurm kills an Epilog after {} s, which cuts the guard's hold short",
                          settings_.epilog_timeout->count()),
              fmt::format("raise EpilogTimeout, or PrologEpilogTimeout, to {} or more",
                          needed.count())};
    }
    if (epilogs.front().find_first_of("*?[") == std::string::npos)
      return {kOk, "the guard runs first"};
    return {kOk,
            "it is a glob, whose files doctor cannot see: the guard's name must sort last, as "
            "zz-berth-epilog does, to run first"};
  }

  Finding Prolog() const {
    const auto kind = config_.placeholder.kind;
    if (!settings_.has_prolog) return {kOk, "there is no Prolog"};
    if (!settings_.HasUnreportedProlog() || kind == PlaceholderKind::kBatch) {
      return {kOk, "the Prolog runs before each pod"};
    }
    return {kind ? kFailure : kWarning,
            kind ? "allocation placeholders do not wait for the Prolog"
                 : "allocations would not wait for the Prolog, so Berth uses batch placeholders",
            "add Alloc to PrologFlags in slurm.conf, and remove NoHold"};
  }

  Finding Suspension() const {
    if (!facts_.slurm_nodes) return Needs("slurm");
    const placement::HoldRules rules(settings_, /*lacks_guard=*/false);
    std::vector<std::string> places;
    for (const SlurmPartition& partition : settings_.partitions) {
      const auto barred = std::ranges::count_if(*facts_.slurm_nodes, [&](const SlurmNode& node) {
        return text::Contains(node.partitions, partition.name) &&
               rules.Judge(node, {partition.name}, "");
      });
      if (barred > 0)
        places.push_back(fmt::format("{} node(s) of partition {}", barred, partition.name));
    }
    for (const std::string& qos : settings_.suspendable_qos) places.push_back("QOS " + qos);
    if (places.empty()) return {kOk, "Slurm suspends no job by itself"};
    return {kWarning, "Slurm may suspend jobs, so pods cannot use " + FirstFew(places, ", "),
            "give pods a partition and a QOS with PreemptMode=CANCEL or REQUEUE, and no "
            "OverSubscribe=FORCE above 1"};
  }

  Finding Plugins() const {
    if (settings_.job_submit_plugins.empty()) return {kOk, "there is no job_submit plugin"};
    if (settings_.job_submit_plugins.find("require_timelimit") != std::string::npos) {
      return {kWarning, "require_timelimit refuses every pod that gives no time limit",
              "give profiles a sunk.coreweave.com/timeout in defaultAnnotations"};
    }
    return {kOk, text::Quote(settings_.job_submit_plugins) +
                     " may change or refuse placeholders; pods show its words"};
  }

  Finding RateLimit() const {
    if (!settings_.limits_rate) return {kOk, "Slurm throttles nobody"};
    return {kWarning, "under rl_enable, a user's burst of pods is submitted only at rl_refill_rate",
            "raise rl_bucket_size to the largest burst that should start at once"};
  }

  Finding Memory() const {
    if (!facts_.slurm_nodes) return Needs("slurm");
    const auto uncounted =
        std::ranges::count(*facts_.slurm_nodes, false, &SlurmNode::counts_memory);
    if (uncounted == 0) return {kOk, "Slurm counts memory"};
    return {kWarning,
            fmt::format("Slurm does not count memory on {} node(s), so native jobs can take what "
                        "pods requested",
                        uncounted),
            "use SelectTypeParameters=CR_Core_Memory, and give each node its RealMemory"};
  }

  Finding TimeLimits() const {
    std::vector<std::string> limited;
    for (const auto& partition : settings_.partitions) {
      const auto& name = partition.name;
      const auto& longest = partition.max_minutes;
      const auto& usual = partition.default_minutes;
      const auto& allowlist = config_.partition_allowlist;
      if ((!usual && !longest) || !(allowlist.empty() || text::Contains(allowlist, name))) continue;
      limited.push_back(fmt::format("{} minutes in {}", usual ? *usual : *longest, name));
    }
    if (limited.empty()) return {kOk, "a pod that gives no time limit gets none"};
    return {kWarning, "a pod that gives no time limit is deleted after " + FirstFew(limited, ", "),
            "give services a partition with no DefaultTime or MaxTime, or a longer timeout"};
  }

  Finding CompleteWait() const {
    if (settings_.complete_wait == Seconds(0))
      return {kOk, "a pod that is stopping delays no job elsewhere"};
    return {kWarning,
            fmt::format("Slurm starts no job for up to {} s while any placeholder is completing",
                        settings_.complete_wait.count()),
            "set CompleteWait=0, or add reduce_completing_frag to SchedulerParameters"};
  }

  Finding Users() const {
    if (!settings_.takes_users_from_callers) return {kOk, "the controller looks users up itself"};
    if (facts_.user == "0")
      return {kOk, "the controller may take users from Berth; --user checks one"};
    if (facts_.user_is_known) return {kOk, "Berth knows user " + text::Quote(facts_.user)};
    return {
        kWarning,
        fmt::format(
            "Berth does not know user {}, and under use_client_ids the controller may not either",
            text::Quote(facts_.user)),
        "give Berth the site's users with the chart's value slurm.users"};
  }

  Finding Trials() const {
    std::vector<std::string> refused;
    std::vector<std::string> late;
    for (const Trial& trial : facts_.trials) {
      if (!trial.start) {
        refused.push_back(fmt::format("{}: {}", trial.subject, trial.start.error()));
      } else if (*trial.start > facts_.now + std::chrono::hours(1)) {
        late.push_back(fmt::format("{}: not before {}", trial.subject, FormatTime(*trial.start)));
      }
    }
    const std::string who =
        facts_.user == "0" ? "root (--user tries another)" : "user " + text::Quote(facts_.user);
    if (facts_.trials.empty())
      return {kFailure, "there is no partition to try", "add one, or mend partitionAllowlist"};
    if (!refused.empty()) {
      return {refused.size() == facts_.trials.size() ? kFailure : kWarning,
              fmt::format("a minimal placeholder of {} is refused in {}", who, FirstFew(refused)),
              "pin what the site demands in a profile, and leave other partitions out of "
              "partitionAllowlist"};
    }
    if (!late.empty()) {
      return {kWarning,
              fmt::format("a minimal placeholder of {} would wait in {}", who, FirstFew(late)),
              "if the nodes are not full, look for a reservation ahead: a pod with no time limit "
              "cannot start before one"};
    }
    return {kOk, fmt::format(
                     "Slurm would start a minimal placeholder of {} in each partition and profile",
                     who)};
  }

 private:
  const Config& config_;
  const Facts& facts_;
  const SlurmSettings& settings_;
};

}  // namespace

std::vector<Finding> ExamineSite(const Config& config, const Facts& facts) {
  using Check = Finding (SiteExaminer::*)() const;
  constexpr std::pair<const char*, Check> kSiteChecks[] = {
      {"guard", &SiteExaminer::Guard},
      {"epilog", &SiteExaminer::Epilog},
      {"prolog", &SiteExaminer::Prolog},
      {"suspension", &SiteExaminer::Suspension},
      {"job-submit", &SiteExaminer::Plugins},
      {"rate-limit", &SiteExaminer::RateLimit},
      {"memory", &SiteExaminer::Memory},
      {"time-limit", &SiteExaminer::TimeLimits},
      {"complete-wait", &SiteExaminer::CompleteWait},
      {"users", &SiteExaminer::Users},
      {"grace-period", &SiteExaminer::GracePeriods},
      {"trial", &SiteExaminer::Trials}};
  std::vector<Finding> findings;
  for (const auto& [name, check] : kSiteChecks) {
    findings.push_back(facts.settings ? (SiteExaminer(config, facts).*check)() : Needs("slurm"));
    findings.back().check = name;
  }
  return findings;
}

}  // namespace berth::doctor
