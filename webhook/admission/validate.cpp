#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "bridge/kube/codec.h"
#include "bridge/policy/access.h"
#include "bridge/policy/amendable.h"
#include "bridge/policy/text.h"
#include "bridge/protocol/mark.h"
#include "bridge/protocol/reason.h"
#include "webhook/admission/rules.h"

namespace berth::admission {
namespace {

using kube::Field;
using nlohmann::json;

void CheckBerthsAnnotations(const Pod& pod, const Pod& old, Findings& findings) {
  for (const std::string_view key : names::kWrittenByBinding) {
    if (ValueOf(pod.annotations, key) == ValueOf(old.annotations, key)) continue;
    findings.problems.push_back(
        fmt::format("only Berth may write annotation {}: {}", key,
                    old.annotations.contains(key) ? "leave it as it is" : "remove it"));
  }
}

// Placeholders hold whole CPUs and MiB, and a shared seat its exact portion. Neither can grow.
void CheckResize(const Pod& pod, const Pod& old, Findings& findings) {
  const auto mark = ReadPodMark(old);
  const Confinement confinement = mark ? mark->confinement : Confinement::kNone;
  const Portion before = ReachOf(old, confinement);
  const Portion held =
      mark && mark->seat ? mark->seat->portion : Portion::Of({before.Cpus(), before.Mebibytes()});
  for (const Metered* resource : kAllMetered) {
    const auto amount = resource->amount;
    const std::int64_t wanted = ReachOf(pod, confinement).*amount;
    if (wanted <= held.*amount) continue;
    findings.problems.push_back(
        fmt::format("the pod would {} {} of {}, beyond the {} that its Slurm placeholder holds "
                    "for it: stay within that, or create a larger pod",
                    Portion::RequestedBy(pod).*amount == wanted ? "request" : "have a limit of",
                    FormatQuantity(resource->AsQuantity(wanted)), resource->name,
                    FormatQuantity(resource->AsQuantity(held.*amount))));
  }
}

void CheckPinsStay(const Profile& profile, std::string_view what, const StringMap& pins,
                   const StringMap& now, const StringMap& before, Findings& findings) {
  for (const auto& [key, value] : pins) {
    if (ValueOf(now, key) == ValueOf(before, key) || ValueOf(now, key) == value) continue;
    findings.problems.push_back(fmt::format("profile {} pins {} {} to {}: leave it as it is",
                                            profile.name, what, key, text::Quote(value)));
  }
}

// These three are Berth's own affair, and no field of the job.
bool MayChangeInQueue(Setting setting) {
  return IsAmendable(setting) || setting == Setting::kGang || setting == Setting::kPool ||
         setting == Setting::kBeforeTimeLimit;
}

void CheckEditOfQueuedPod(const Pod& pod, const Pod& old, Findings& findings) {
  const auto record = ReadWaitRecord(old);
  if (!record || record->links.job.value == 0) return;
  for (const auto& [key, setting] : names::kSpellings) {
    if (MayChangeInQueue(setting)) continue;
    // A value that Berth cannot read came while the webhook was down, and must be open to mending.
    const auto before = CanonicalValue(key, ValueOf(old.annotations, key));
    if (!before || before == CanonicalValue(key, ValueOf(pod.annotations, key))) continue;
    findings.problems.push_back(fmt::format(
        "the pod has Slurm job {}, so annotation {} can no longer be changed: create a new pod",
        record->links.job.value, key));
  }
}

// Only what the edit brings is reported, so that one mistake can be mended at a time, and a policy
// that has since been tightened does not freeze the pod.
void CheckEditedAnnotations(const Profile& profile, const Pod& pod, const Pod& old,
                            const ReviewFacts& context, Findings& findings) {
  Findings before;
  Findings after;
  ResolveSettings(context.config, profile, old, SurroundingsOf(context), before);
  ResolveSettings(context.config, profile, pod, SurroundingsOf(context), after);
  for (const std::string& problem : after.problems) {
    if (!text::Contains(before.problems, problem)) findings.problems.push_back(problem);
  }
  for (const std::string& warning : after.warnings) {
    if (!text::Contains(before.warnings, warning)) findings.warnings.push_back(warning);
  }
  if (pod.node_name.empty()) return CheckEditOfQueuedPod(pod, old, findings);
  for (const auto& [key, setting] : names::kSpellings) {
    if (ValueOf(pod.annotations, key) == ValueOf(old.annotations, key)) continue;
    findings.warnings.push_back(
        fmt::format("the pod is already placed, so editing {} does not change its Slurm job", key));
  }
}

// A controller whose pods do not match its selector makes new ones without end.
void CheckSelector(const json& selector, const Pod& written, const Pod& mutated,
                   Findings& findings) {
  StringMap selected = kube::StringMapOf(Field(selector, "matchLabels"));
  for (const json& expression : kube::ItemsOf(Field(selector, "matchExpressions"))) {
    selected[kube::TextOf(Field(expression, "key"))];
  }
  for (const auto& [key, value] : mutated.labels) {
    if (!selected.contains(key) || ValueOf(written.labels, key) == value) continue;
    findings.problems.push_back(fmt::format(
        "the profile sets label {} to {}, which spec.selector depends on: select by another label",
        key, text::Quote(value)));
  }
}

void CheckPod(const Pod& pod, const Surroundings& surroundings, const ReviewFacts& context,
              Findings& findings) {
  const auto profile = ProfileOf(context.config, pod.labels, &context.ns.labels);
  if (!profile) {
    findings.problems.push_back(profile.error());
    return;
  }
  const bool is_berths = IsBerthName(pod.scheduler_name, context);
  if (!*profile && !is_berths) return;

  CheckBerthsAnnotations(pod, Pod(), findings);
  if (!pod.node_name.empty()) {
    findings.problems.push_back(
        fmt::format("spec.nodeName is {}, which would start the pod without asking Slurm: remove "
                    "it, and choose a node with a nodeSelector",
                    text::Quote(pod.node_name)));
  }
  if (*profile) {
    const std::string name = SchedulerNameUnder(**profile, pod.scheduler_name, context);
    if (name != pod.scheduler_name) {
      findings.problems.push_back(fmt::format("spec.schedulerName is {}, but profile {} needs {}",
                                              text::Quote(pod.scheduler_name), (*profile)->name,
                                              name));
    } else if (!is_berths) {
      findings.warnings.push_back(
          fmt::format("profile {} names the scheduler {}, to which Berth does not answer",
                      (*profile)->name, name));
    }
  }
  if (!is_berths) return;

  const auto plan = PlanPlaceholder(context.config, pod, surroundings);
  if (plan) {
    findings.warnings.insert(findings.warnings.end(), plan->warnings.begin(), plan->warnings.end());
  } else {
    findings.problems.push_back(plan.error());
  }
}

// The object itself, and before that the Job that a CronJob would make.
std::vector<PodOwner> OwnersIn(std::string_view kind, const json& object) {
  std::vector<PodOwner> owners;
  if (kind == "CronJob") owners = OwnersIn("Job", Field(object, "spec", "jobTemplate"));
  owners.push_back(
      {std::string(kind), kube::StringMapOf(Field(object, "metadata", "annotations"))});
  return owners;
}

bool GiveSameSettings(const PodOwner& a, const PodOwner& b) {
  return std::ranges::all_of(names::kSpellings, [&](const names::Spelling& spelling) {
    return ValueOf(a.annotations, spelling.key) == ValueOf(b.annotations, spelling.key);
  });
}

}  // namespace

Surroundings SurroundingsOf(const ReviewFacts& context) {
  return {// While KillWait is unknown, the grace period is left to the scheduler.
          .kill_wait = KillWaitOf(context).value_or(Seconds::max()),
          .default_partition = context.scheduler.default_partition,
          .sizes = context.scheduler.sizes ? &*context.scheduler.sizes : nullptr,
          .ns = &context.ns,
          .at_admission = true};
}

void CheckNewPod(const Pod& pod, const ReviewFacts& context, Findings& findings) {
  CheckPod(pod, SurroundingsOf(context), context, findings);
}

void CheckPodUpdate(const Pod& pod, const Pod& old, const ReviewFacts& context,
                    Findings& findings) {
  if (!IsBerthName(pod.scheduler_name, context)) return;
  CheckBerthsAnnotations(pod, old, findings);
  CheckResize(pod, old, findings);
  if (pod.labels == old.labels && pod.annotations == old.annotations) return;

  if (ValueOf(pod.labels, names::kProfile) != ValueOf(old.labels, names::kProfile)) {
    findings.problems.push_back(
        fmt::format("label {} is fixed when a pod is created: create a new pod", names::kProfile));
    return;
  }
  // A profile that has left the configuration limits no edit; the scheduler refuses such a pod.
  static const Profile kNoProfile;
  const Profile* profile =
      ProfileOf(context.config, pod.labels, &context.ns.labels).value_or(nullptr);
  if (profile) {
    CheckPinsStay(*profile, "label", LabelsOf(*profile), pod.labels, old.labels, findings);
    CheckPinsStay(*profile, "annotation", profile->pinned, pod.annotations, old.annotations,
                  findings);
  }
  if (!findings.problems.empty()) return;
  CheckEditedAnnotations(profile ? *profile : kNoProfile, pod, old, context, findings);
}

void CheckWorkload(std::string_view kind, const json& object, const json& old,
                   const ReviewFacts& context, Findings& findings) {
  if (kind != "Job" && kind != "CronJob" && kind != "Deployment" && kind != "StatefulSet") return;
  const json& owner = kind == "CronJob" ? Field(object, "spec", "jobTemplate") : object;
  const json& old_owner = kind == "CronJob" ? Field(old, "spec", "jobTemplate") : old;
  Surroundings surroundings = SurroundingsOf(context);
  surroundings.owners = OwnersIn(kind, object);

  // Scaling, suspending and deleting must work even for a template that today's policy refuses.
  json pod_template = Field(owner, "spec", "template");
  if (pod_template == Field(old_owner, "spec", "template") &&
      std::ranges::equal(surroundings.owners, OwnersIn(kind, old), GiveSameSettings)) {
    return;
  }

  const Pod written = kube::DecodePod(pod_template);
  surroundings.sees_all_owners =
      !HasOwner(written) && !kube::ControllerOf(Field(object, "metadata"));
  pod_template["metadata"]["ownerReferences"] =
      json::array({{{"kind", kind}, {"controller", true}}});
  // The object may not exist yet.
  ReviewFacts with_owners = context;
  with_owners.read_owners = [&](const Pod&) { return surroundings.owners; };
  MutatePod(pod_template, with_owners, findings);
  if (findings.problems.empty()) {
    const Pod pod = kube::DecodePod(pod_template);
    CheckSelector(Field(owner, "spec", "selector"), written, pod, findings);
    CheckPod(pod, surroundings, context, findings);
  }
  if (!findings.problems.empty()) findings.problems[0].insert(0, "its pods would be refused: ");
}

// No refusal: a namespace's marks and Berth's configuration may be applied in any order.
void CheckNamespace(const json& object, const ReviewFacts& context, Findings& findings) {
  const Namespace ns = kube::DecodeNamespace(object);
  if (const auto access = Access::Of(context.config, ns); !access) {
    findings.warnings.push_back("pods will be refused here, as " + access.error());
  }
  const std::vector<std::string> known(std::begin(names::kOfNamespace),
                                       std::end(names::kOfNamespace));
  for (const auto& [key, value] : ns.annotations) {
    if (key == names::kProfile) {
      findings.warnings.push_back(key + " has no effect as an annotation: make it a label");
    } else if (!text::Contains(known, key)) {
      findings.warnings.push_back(fmt::format("unknown annotation {} is ignored: did you mean {}?",
                                              text::Quote(key), text::Nearest(key, known)));
    }
  }
}

}  // namespace berth::admission
