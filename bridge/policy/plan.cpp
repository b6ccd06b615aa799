#include "bridge/policy/plan.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "bridge/model/hostlist.h"
#include "bridge/policy/grace_period.h"
#include "bridge/policy/gres.h"
#include "bridge/policy/inside.h"
#include "bridge/policy/pinned_spec.h"
#include "bridge/policy/pooling.h"
#include "bridge/policy/queue_control.h"
#include "bridge/policy/resolve.h"
#include "bridge/policy/sizing.h"
#include "bridge/policy/slurm_user.h"
#include "bridge/policy/text.h"
#include "bridge/policy/time_limit.h"

namespace berth {
namespace {

std::string TextOf(const Settings& settings, Setting setting) {
  const auto found = settings.find(setting);
  return found == settings.end() ? "" : found->second;
}

template <typename T = std::uint32_t>
std::optional<T> NumberOf(const Settings& settings, Setting setting) {
  return text::ParseWhole(TextOf(settings, setting), UINT64_MAX);
}

JobRequest Describe(const Pod& pod, const Settings& settings) {
  return {
      .name =
          settings.contains(Setting::kJobName) ? settings.at(Setting::kJobName) : pod.FullName(),
      .user_id = NumberOf(settings, Setting::kUserId).value_or(0),
      .group_id = NumberOf(settings, Setting::kGroupId).value_or(0),
      .partition = TextOf(settings, Setting::kPartition),
      .account = TextOf(settings, Setting::kAccount),
      .qos = TextOf(settings, Setting::kQos),
      .reservation = TextOf(settings, Setting::kReservation),
      .wckey = TextOf(settings, Setting::kWckey),
      .constraints = TextOf(settings, Setting::kConstraints),
      .prefer = TextOf(settings, Setting::kPrefer),
      .comment = TextOf(settings, Setting::kComment),
      .licenses = TextOf(settings, Setting::kLicenses),
      .working_dir = TextOf(settings, Setting::kWorkingDir),
      .required_nodes = TextOf(settings, Setting::kRequiredNodes),
      .excluded_nodes = TextOf(settings, Setting::kExcludedNodes),
      .priority = NumberOf(settings, Setting::kPriority),
      .nice = ParseNice(TextOf(settings, Setting::kNice)).value_or(0),
      .dependency = TextOf(settings, Setting::kDependency),
      .begin = TextOf(settings, Setting::kBegin),
      .time_limit_minutes = NumberOf(settings, Setting::kTimeLimit),
      .segment = NumberOf(settings, Setting::kSegment).value_or(0),
      .leaves_parent = settings.contains(Setting::kParentJob) &&
                       TextOf(settings, Setting::kParentPlacement) == "anywhere",
  };
}

void SizeNodes(const Settings& settings, JobRequest& request, Findings& findings) {
  request.min_nodes = NumberOf(settings, Setting::kMinNodes).value_or(1);
  request.max_nodes = NumberOf(settings, Setting::kMaxNodes).value_or(request.min_nodes);
  if (request.max_nodes < request.min_nodes) {
    findings.problems.push_back(fmt::format("annotation {} is {}: raise it to min-nodes, {}",
                                            KeyOf(Setting::kMaxNodes), request.max_nodes,
                                            request.min_nodes));
  }
  if (request.required_nodes.empty() || request.excluded_nodes.empty()) return;
  const auto excluded_list = ExpandHostList(request.excluded_nodes).value();
  const auto required = ExpandHostList(request.required_nodes).value();
  const std::set<std::string_view> excluded(excluded_list.begin(), excluded_list.end());
  const auto both = std::find_if(required.begin(), required.end(),
                                 [&](const std::string& node) { return excluded.contains(node); });
  if (both == required.end()) return;
  findings.problems.push_back(fmt::format("node {} is in both {} and {}: remove it from one", *both,
                                          KeyOf(Setting::kRequiredNodes),
                                          KeyOf(Setting::kExcludedNodes)));
}

void PlanBegin(const Pod& pod, const Surroundings& surroundings, JobRequest& request,
               Findings& findings) {
  if (request.begin.empty()) return;
  const Begin begin =
      ParseBegin(request.begin, surroundings.begin_set_at.value_or(pod.created)).value();
  request.not_before = begin.time;
  if (!begin.assumes_utc) return;
  findings.warnings.push_back(
      fmt::format("annotation {} is {}, which is read as UTC. For another zone, give a date and an "
                  "offset, as in 2030-01-20T16:00+01:00",
                  names::kBegin, text::Quote(request.begin)));
}

bool GpusMayClash(const Config& config, const JobRequest& request) {
  return request.gpus > 0 && config.gpus.assignment == GpuAssignment::kCount;
}

Sharing SharingOf(std::string_view exclusive, bool gpus_may_clash) {
  if (exclusive == "none") return Sharing::kNobody;
  if (exclusive == "mcs") return Sharing::kMcs;
  if (exclusive == "topo") return Sharing::kTopology;
  if (exclusive == "user" || (exclusive.empty() && gpus_may_clash)) return Sharing::kUser;
  return Sharing::kAnyone;
}

PodSize Size(const Config& config, const Profile& profile, const Pod& pod, const Settings& settings,
             const Surroundings& surroundings, JobRequest& request, Findings& findings) {
  SizeGres(config, pod, TextOf(settings, Setting::kGres), surroundings, request, findings);
  request.sharing = SharingOf(TextOf(settings, Setting::kExclusive), GpusMayClash(config, request));
  if (request.sharing == Sharing::kNobody) request.all_gpus = false;
  return SizeCpusAndMemory(config, profile, pod, settings, surroundings, request, findings);
}

bool PlanReplacement(const Pod& pod, const Settings& settings, Findings& findings) {
  if (TextOf(settings, Setting::kBeforeTimeLimit) != "replace") return false;
  // A profile may set it for all of its pods, whatever they are.
  if (!pod.controller && pod.annotations.contains(names::kBeforeTimeLimit)) {
    findings.warnings.push_back(
        fmt::format("annotation {} has no effect, since the pod has no controller to replace it",
                    names::kBeforeTimeLimit));
  }
  return pod.controller.has_value();
}

void WarnOfOtherSchedulersGang(const Pod& pod, Findings& findings) {
  if (pod.labels.contains(names::kPodGroup) || pod.labels.contains(names::kLwsName) ||
      pod.scheduling_group || !ValueOf(pod.annotations, names::kGang).empty()) {
    return;
  }
  for (const std::string_view key : names::kOtherSchedulersGangs) {
    if (!pod.labels.contains(key) && !pod.annotations.contains(key)) continue;
    return findings.warnings.push_back(fmt::format(
        "{} makes a kind of gang that Berth cannot read, so its pods are placed one by one. For a "
        "gang, use a PodGroup and the label {}; to accept this, set {}: \"false\"",
        key, names::kPodGroup, names::kGang));
  }
}

// A profile may pin a class for the kubelet's sake alone.
void WarnOfUnmappedPriorityClass(const Config& config, const Profile& profile, const Pod& pod,
                                 Findings& findings) {
  if (pod.priority_class.empty() || pod.priority_class == profile.priority_class ||
      config.priority_classes.contains(pod.priority_class)) {
    return;
  }
  findings.warnings.push_back(
      fmt::format("priorityClassName {} has no effect on the pod's place in Slurm's queue: set "
                  "annotation {} or {}, or have an operator add the class to Berth's "
                  "priorityClasses",
                  text::Quote(pod.priority_class), KeyOf(Setting::kQos), names::kNice));
}

void Advise(const Config& config, const Pod& pod, const JobRequest& request, Findings& findings) {
  if (GpusMayClash(config, request) && request.sharing == Sharing::kAnyone) {
    findings.warnings.emplace_back(
        "exclusive: ok lets this GPU pod share its node with anyone's job, and Slurm and the "
        "kubelet may hand out the same GPU: use exclusive: user or none");
  }
  const Quantity cpu = AmountOf(pod.requests, "cpu");
  if (pod.guaranteed && cpu.milli > 0 && cpu.milli % 1000 == 0) {
    findings.warnings.emplace_back(
        "a Guaranteed pod with whole CPUs is pinned under the kubelet's static CPU policy, which "
        "makes Slurm drain the node: remove the cpu limit or set it above the request");
  }
  if (request.priority == 0U) {
    findings.warnings.emplace_back("priority 0 holds the job until `scontrol release`");
  } else if (request.priority && request.user_id != 0) {
    findings.warnings.emplace_back(
        "Slurm ignores the priority unless the pod's user is an operator, as it does for sbatch");
  }
}

}  // namespace

Result<Plan> PlanPlaceholder(const Config& config, const Pod& pod,
                             const Surroundings& surroundings) {
  const auto chosen =
      ProfileOf(config, pod.labels, surroundings.ns ? &surroundings.ns->labels : nullptr);
  if (!chosen) return Fail(chosen.error());
  static const Profile kNoProfile;
  const Profile& profile = *chosen ? **chosen : kNoProfile;

  Findings findings;
  const Settings settings = ResolveSettings(config, profile, pod, surroundings, findings);
  JobRequest request = Describe(pod, settings);
  const PodSize size = Size(config, profile, pod, settings, surroundings, request, findings);
  SizeNodes(settings, request, findings);
  PlanBegin(pod, surroundings, request, findings);
  if (!request.time_limit_minutes) {
    request.implied_minutes = ImpliedTimeLimit(pod, request.partition, surroundings);
  }
  CheckGracePeriod(config, profile, pod, surroundings, findings);
  CheckPinnedSpec(profile, pod, findings);
  CheckRunsAsUser(profile, pod, surroundings, request, findings);
  const Inside inside = PlanInside(pod, settings, surroundings, request, findings);
  if (!findings.problems.empty()) return Fail(text::Join(findings.problems, "; "));

  Advise(config, pod, request, findings);
  const auto pooling =
      PlanPooling(profile, pod, settings, surroundings, request, size.booked, findings);
  if (pooling && !settings.contains(Setting::kJobName))
    request.name = pod.ns + (pooling->gpus > 0 ? "/gpus" : "/pool");
  const bool job_is_gang = config.gang_all_jobs && pod.controller && pod.controller->kind == "Job";
  if (!job_is_gang && request.segment == 0) WarnOfOtherSchedulersGang(pod, findings);
  WarnOfUnmappedPriorityClass(config, profile, pod, findings);
  const bool replaces = PlanReplacement(pod, settings, findings);
  std::string login = LoginToTell(profile, surroundings, request);
  return Plan{.request = std::move(request),
              .warnings = std::move(findings.warnings),
              .pooling = pooling,
              .inside = inside,
              .portion = size.booked,
              .max_nodes = NumberOf(settings, Setting::kMaxNodes),
              .replace_before_time_limit = replaces,
              .login_to_tell = std::move(login),
              .limits = PlanLimits(pod, size.booked, size.rules)};
}

PodSize SizeOf(const Config& config, const Profile& profile, const Pod& pod,
               const Surroundings& surroundings) {
  Findings unheeded;
  const Settings settings = ResolveSettings(config, profile, pod, surroundings, unheeded);
  JobRequest request = Describe(pod, settings);
  return Size(config, profile, pod, settings, surroundings, request, unheeded);
}

Result<void> JudgeGranted(const Config& config, const Pod& pod, const StringMap* namespace_labels,
                          const Job& job) {
  const auto profile = ProfileOf(config, pod.labels, namespace_labels);
  if (!profile) return Fail(profile.error());
  Findings findings;
  LimitGrant(config, *profile, job, findings);
  if (!findings.problems.empty()) return Fail(text::Join(findings.problems, "; "));
  return {};
}

Result<const Profile*> ProfileOf(const Config& config, const StringMap& pod_labels,
                                 const StringMap* namespace_labels) {
  const bool imposed = namespace_labels && namespace_labels->contains(names::kProfile);
  const std::string_view name = ValueOf(imposed ? *namespace_labels : pod_labels, names::kProfile);
  if (name.empty() && !imposed) return nullptr;
  if (const auto found = config.profiles.find(name); found != config.profiles.end()) {
    return &found->second;
  }
  std::vector<std::string> known;
  for (const auto& entry : config.profiles) known.push_back(entry.first);
  constexpr std::size_t kMostListed = 10;
  const std::string help = known.empty() ? "Berth's profileConfig is empty, so remove the label"
                           : known.size() > kMostListed
                               ? "the nearest known profile is " + text::Nearest(name, known)
                               : "the known profiles are " + text::Join(known);
  return Fail(fmt::format("the {}'s label {} names the unknown profile {}: {}",
                          imposed ? "namespace" : "pod", names::kProfile, text::Quote(name), help));
}

Result<std::optional<JobId>> ParentJobOf(const Pod& pod) {
  const auto id = CanonicalValue(names::kParentJob, ValueOf(pod.annotations, names::kParentJob));
  if (!id) return Fail(id.error());
  if (id->empty()) return std::nullopt;
  return JobId{static_cast<std::uint32_t>(text::ParseWhole(*id, kMostId).value())};
}

}  // namespace berth
