#include "scheduler/doctor/checks.h"

#include <fmt/core.h>

#include <algorithm>

#include "bridge/policy/grace_period.h"
#include "bridge/policy/plan.h"
#include "bridge/policy/text.h"
#include "scheduler/doctor/access_checks.h"
#include "scheduler/doctor/confinement_checks.h"
#include "scheduler/doctor/external_checks.h"
#include "scheduler/doctor/gpu_checks.h"
#include "scheduler/doctor/release_checks.h"
#include "scheduler/doctor/room_checks.h"
#include "scheduler/doctor/site_checks.h"
#include "scheduler/placement/placement.h"

namespace berth::doctor {
namespace {

using enum Verdict;

// Each method is one check.
class Examiner {
 public:
  Examiner(const Config& config, const Facts& facts)
      : config_(config), facts_(facts), placement_(config) {
    if (!SeesBothSides()) return;
    placement_.SetSlurmNodes(*facts.slurm_nodes);
    for (const Node& node : *facts.nodes) placement_.SetNode(node);
    for (const PodPtr& pod : *facts.pods) placement_.SetPod(pod);
    for (const DeviceClass& it : facts.device_classes) placement_.SetDeviceClass(it);
    for (const ResourceSlice& slice : facts.slices) placement_.SetResourceSlice(slice);
    for (const ResourceClaim& claim : facts.claims) placement_.SetResourceClaim(claim);
  }

  Finding Reachable() const {
    if (facts_.settings || !SlurmIsAbsent()) return {kOk, "the controller takes connections"};
    return {
        kFailure, facts_.settings.error().message,
        "check that slurmctld runs, and that SlurmctldHost resolves and is reachable from here"};
  }

  Finding Authentication() const {
    if (!facts_.settings && SlurmIsAbsent()) return Needs("slurm");
    if (!facts_.settings) {
      // The controller answers a newer client in the very same way.
      return {kFailure,
              fmt::format("{}: either the credentials are wrong, or the controller is older than "
                          "Berth's libslurm, {}",
                          facts_.settings.error().message, facts_.built_for),
              "compare that with `sinfo --version`, and build the image for the controller's "
              "release; use the cluster's own key and AuthType"};
    }
    if (facts_.can_switch_user) return {kOk, "the controller accepts Berth's credentials"};
    return {kFailure, "Berth cannot submit jobs as their owners",
            "run it as root, with the capabilities SETUID and SETGID"};
  }

  Finding Version() const { return facts_.settings ? ExamineVersion(facts_) : Needs("slurm"); }

  Finding Features() const { return facts_.settings ? ExamineFeatures(facts_) : Needs("slurm"); }

  Finding Accounting() const {
    if (!facts_.settings) return Needs("slurm");
    if (!facts_.settings->has_accounting) {
      return {kWarning, "Slurm keeps no accounts, so sacct and fair share will not see pods",
              "run slurmdbd, and set AccountingStorageType=accounting_storage/slurmdbd"};
    }
    if (facts_.settings->stores_job_comment) return {kOk, "sacct records jobs and their comments"};
    return {kWarning, "sacct does not record the comment that ties a job to its pod",
            "add job_comment to AccountingStoreFlags in slurm.conf"};
  }

  Finding KillWait() const {
    if (!facts_.settings) return Needs("slurm");
    const Seconds actual = facts_.settings->kill_wait;
    const Seconds assumed = config_.slurm.kill_wait.value_or(actual);
    if (assumed > actual) {
      return {kFailure,
              fmt::format("Berth is told that KillWait is {} s, but it is {} s", assumed.count(),
                          actual.count()),
              "remove --slurm-kill-wait and slurm.killWait, or raise KillWait in slurm.conf"};
    }
    const Seconds longest = LongestGracePeriod(config_, assumed);
    if (longest < Seconds(0)) {
      return {
          kFailure,
          fmt::format("KillWait is {} s, which leaves no pod any time to stop", assumed.count()),
          "raise KillWait in slurm.conf, or lower scheduler.terminationOffset"};
    }
    const auto longest_under = [&](const Profile* profile) {
      const GraceRule rule = GraceRuleOf(config_, profile);
      return rule.over_kill_wait == OverKillWait::kRefuse ? longest : std::max(longest, rule.max);
    };
    for (const auto& [name, profile] : config_.profiles) {
      if (profile.grace_period.value_or(longest) <= longest_under(&profile)) continue;
      return {kFailure,
              fmt::format("the grace period of profile {} is too long for KillWait", name),
              fmt::format("set its terminationGracePeriodSeconds to {} or less, or see its "
                          "gracePeriod.overKillWait and gracePeriod.max",
                          longest_under(&profile).count())};
    }
    return {kOk, fmt::format("{} s, so terminationGracePeriodSeconds may be up to {}",
                             assumed.count(), longest_under(nullptr).count())};
  }

  Finding Hold() const {
    if (config_.observe) return {kOk, "observe mode holds no node"};
    if (facts_.settings && HasOnlyExternalNodes(config_, facts_))
      return {kOk, "no node has a slurmd to call it"};
    if (config_.placeholder.hold_endpoints.empty()) {
      return {kWarning,
              "placeholder.holdUrl is not set, so nodes call the scheduler by its host name",
              "set it to the hold endpoint's address as slurmd reaches it"};
    }
    if (facts_.hold_problems.empty()) return {kOk, "the hold endpoint answers from here"};
    return {
        kWarning, FirstFew(facts_.hold_problems),
        "check that slurmd can reach placeholder.holdUrl; if it cannot, each pod drains its node"};
  }

  Finding Kubernetes() const {
    if (facts_.kubernetes_problem.empty()) return {kOk, "the API server knows Berth"};
    return {kFailure, facts_.kubernetes_problem, "check the kubeconfig or the service account"};
  }

  Finding Rights() const {
    if (!facts_.kubernetes_problem.empty()) return Needs("kubernetes");
    if (facts_.missing_rights.empty()) return {kOk, "Berth has the rights that its scope needs"};
    return {kFailure, "Berth may not " + FirstFew(facts_.missing_rights),
            "grant them; the chart does, for the namespaces in its value scheduler.scope"};
  }

  Finding Leader() const {
    if (!facts_.kubernetes_problem.empty()) return Needs("kubernetes");
    if (!config_.leader_election.enabled || config_.observe) return {kOk, "none is elected"};
    if (facts_.leader) return {kOk, text::Quote(*facts_.leader) + " leads"};
    return {kFailure, facts_.leader.error(), "start berth-scheduler, or read its log"};
  }

  Finding Webhook() const {
    if (!facts_.kubernetes_problem.empty()) return Needs("kubernetes");
    if (!facts_.webhook_replicas) {
      return {kFailure, facts_.webhook_replicas.error(),
              "read berth-webhook's log, and check that its caBundle is that of its certificate"};
    }
    if (*facts_.webhook_replicas > 0) {
      return {kOk, fmt::format("registered, trusted, and answering at {} address(es)",
                               *facts_.webhook_replicas)};
    }
    return {config_.profiles.empty() ? kWarning : kFailure,
            "it is not registered, so pods get no tolerations, default requests or profile, and "
            "are refused only late",
            "set the chart's webhook.enabled"};
  }

  Finding Mapping() const {
    if (!SeesBothSides()) return Needs("slurm, kubernetes and rbac");
    std::vector<std::string> unmapped;
    std::size_t awake = 0;
    for (const SlurmNode& node : *facts_.slurm_nodes) {
      if (node.asleep || node.down) continue;
      ++awake;
      if (const auto host = placement_.NodeOf(node.name); !host) unmapped.push_back(host.error());
    }
    if (unmapped.empty())
      return {kOk, fmt::format("all {} running Slurm nodes have a Node", awake)};
    return {unmapped.size() == awake ? kFailure : kWarning, FirstFew(unmapped),
            "set nodes.mapping; if slurmd runs in pods, Berth must be able to see them"};
  }

  Finding ExternalNodes() const {
    if (!SeesBothSides()) return Needs("slurm, kubernetes and rbac");
    return ExamineExternalNodes(config_, facts_, placement_);
  }

  Finding NodeStates() const {
    if (!facts_.slurm_nodes) return Needs("slurm");
    std::vector<std::string> unusable;
    for (const SlurmNode& node : *facts_.slurm_nodes) {
      if (!node.invalid && !node.down && !node.drained) continue;
      unusable.push_back(fmt::format("{} is {}{}", node.name,
                                     node.invalid ? "invalid"
                                     : node.down  ? "down"
                                                  : "drained",
                                     node.reason.empty() ? "" : ": " + text::Quote(node.reason)));
    }
    if (facts_.slurm_nodes->empty()) return {kFailure, "Slurm has no nodes", "start a slurmd"};
    if (unusable.empty()) return {kOk, "none is drained, down or invalid"};
    return {unusable.size() == facts_.slurm_nodes->size() ? kFailure : kWarning, FirstFew(unusable),
            "mend the cause, then run scontrol update NodeName=NAME State=RESUME"};
  }

  Finding SlurmdPods() const {
    return SeesBothSides() ? ExamineSlurmdPods(config_, facts_, placement_)
                           : Needs("slurm, kubernetes and rbac");
  }

  Finding Room() const {
    return SeesBothSides() ? ExamineRoom(config_, facts_, placement_)
                           : Needs("slurm, kubernetes and rbac");
  }

  Finding Confined() const {
    return SeesBothSides() ? ExamineConfinement(config_, facts_, placement_)
                           : Needs("slurm, kubernetes and rbac");
  }

  Finding Gpus() const {
    return SeesBothSides() ? ExamineGpus(config_, facts_) : Needs("slurm, kubernetes and rbac");
  }

  Finding GpuOrder() const {
    return SeesBothSides() ? ExamineGpuOrder(config_, facts_) : Needs("slurm, kubernetes and rbac");
  }

  Finding Access() const {
    return SeesTenants() ? ExamineAccess(config_, facts_) : Needs("slurm, kubernetes and rbac");
  }

  Finding Root() const {
    return SeesTenants() ? ExamineRoot(config_, facts_) : Needs("slurm, kubernetes and rbac");
  }

 private:
  // libslurm gives the same kind of error either way; only its words tell the two apart.
  bool SlurmIsAbsent() const {
    const std::string message = text::Lower(facts_.settings.error().message);
    return message.find("unable to") != std::string::npos ||
           message.find("timed out") != std::string::npos;
  }

  bool SeesTenants() const { return facts_.settings && facts_.namespaces && facts_.pods; }
  bool SeesBothSides() const { return facts_.slurm_nodes && facts_.nodes && facts_.pods; }

  const Config& config_;
  const Facts& facts_;
  Placement placement_;
};

}  // namespace

std::string FirstFew(std::vector<std::string> items, std::string_view separator) {
  constexpr std::size_t kMost = 8;
  if (items.size() > kMost) {
    items[kMost] = fmt::format("and {} more", items.size() - kMost);
    items.resize(kMost + 1);
  }
  return text::Join(items, separator);
}

Finding Needs(std::string_view checks) {
  return {kUnchecked, fmt::format("needs {} to pass", checks)};
}

std::vector<Finding> Examine(const Config& config, const Facts& facts) {
  using Check = std::pair<const char*, Finding (Examiner::*)() const>;
  const Examiner examiner(config, facts);
  std::vector<Finding> findings;
  const auto run = [&](std::initializer_list<Check> checks) {
    for (const auto& [name, check] : checks) {
      findings.push_back((examiner.*check)());
      findings.back().check = name;
    }
  };
  run({{"slurm", &Examiner::Reachable},
       {"authentication", &Examiner::Authentication},
       {"version", &Examiner::Version},
       {"features", &Examiner::Features},
       {"accounting", &Examiner::Accounting},
       {"kill-wait", &Examiner::KillWait}});
  std::ranges::move(ExamineSite(config, facts), std::back_inserter(findings));
  run({{"kubernetes", &Examiner::Kubernetes},
       {"rbac", &Examiner::Rights},
       {"leader", &Examiner::Leader},
       {"hold", &Examiner::Hold},
       {"webhook", &Examiner::Webhook},
       {"external-nodes", &Examiner::ExternalNodes},
       {"mapping", &Examiner::Mapping},
       {"node-state", &Examiner::NodeStates},
       {"slurmd-pods", &Examiner::SlurmdPods},
       {"room", &Examiner::Room},
       {"confinement", &Examiner::Confined},
       {"gpus", &Examiner::Gpus},
       {"gpu-order", &Examiner::GpuOrder},
       {"access", &Examiner::Access},
       {"root", &Examiner::Root}});
  return findings;
}

}  // namespace berth::doctor
