#include <algorithm>
#include <iostream>
#include <set>

#include "bridge/kube/codec.h"
#include "bridge/model/annotations.h"
#include "bridge/policy/text.h"
#include "bridge/protocol/mark.h"
#include "cli/commands.h"
#include "cli/explain.h"
#include "cli/viewer.h"

namespace berth::cli {
namespace {

using kube::Field;
using kube::TextOf;
using nlohmann::json;

constexpr std::size_t kMostEventsShown = 5;

struct Answer {
  PodView view;
  std::string explanation;
  std::vector<json> events;
};

std::string UidInEvent(const json& event) { return TextOf(Field(event, "involvedObject", "uid")); }

Answer AnswerForGone(std::vector<json> events) {
  const PodView view = ViewOfGone(events);
  std::erase_if(events, [&](const json& event) { return Field(event, "message") == view.message; });
  return {view, Explain(view), std::move(events)};
}

Answer AnswerForStranger(const Session& session, const Pod& pod) {
  std::vector<std::string> berths;
  for (const Installation& installation : session.installations) {
    berths.push_back(text::Join(installation.scheduler_names, " or "));
  }
  return {{.ns = pod.ns, .name = pod.name, .state = "NotForSlurm", .node = pod.node_name},
          Printable("Pod " + pod.FullName() + " names the scheduler " + pod.scheduler_name +
                    ", so Slurm does not place it. For that, create it with spec.schedulerName: " +
                    (berths.empty() ? "slurm-scheduler" : text::Join(berths, " or ")) + ".") +
              "\n"};
}

Answer AnswerForLive(const Session& session, const json& object) {
  const Pod pod = kube::DecodePod(object);
  std::optional<PodView> view = Viewer(session).View(pod, object);
  if (!view) return AnswerForStranger(session, pod);
  const Installation* installation = InstallationOf(pod, session.installations);
  if (installation != nullptr && view->state == "Waiting" && view->message.empty()) {
    view->message = installation->WhyNotServed(pod.ns);
    view->waiting_helps = view->message.empty();
  }
  auto warnings = session.Events(pod.ns, "type=Warning,involvedObject.uid=" + pod.uid.value);
  std::erase_if(warnings, [&](const json& event) {
    return Field(event, "reason") == "FailedScheduling" || Field(event, "message") == view->message;
  });
  return {*view, Explain(*view), std::move(warnings)};
}

// None if nothing is known of such a pod.
Result<std::vector<Answer>> AskOfPod(const Session& session, const std::string& name) {
  if (!text::IsDnsName(name)) {
    return Fail(text::Quote(name) + " is no pod name or job id; give a namespace with -n");
  }
  const kube::Response response =
      session.client->Send({.path = CorePath(session.ns, "pods", name)});
  if (response.Ok()) {
    return kube::ParseJson(response.body).map([&](const json& object) {
      return std::vector{AnswerForLive(session, object)};
    });
  }
  if (response.status != 404) return Fail(response.Problem());
  auto events = session.Events(session.ns, "involvedObject.name=" + name);
  if (events.empty()) return {};
  // Earlier pods may have had its name.
  const std::string uid = UidInEvent(events.back());
  std::erase_if(events, [&](const json& event) { return UidInEvent(event) != uid; });
  return std::vector{AnswerForGone(std::move(events))};
}

// An empty namespace is all of them.
Result<std::vector<Answer>> AskOfJob(const Session& session, JobId id, const std::string& ns) {
  const std::string job = std::to_string(id.value);
  std::vector<Answer> answers;
  std::set<std::string> existing;
  const auto listed = session.List(CorePath(ns, "pods"), [&](const json& object) {
    existing.insert(TextOf(Field(object, "metadata", "uid")));
    const PodView view = ViewOf(object);
    if (view.job_id == job) answers.push_back({view, Explain(view)});
  });
  if (!listed) return Fail(listed.error());

  std::map<std::string, std::vector<json>> gone;
  for (json& event : session.Events(ns, "", std::string(names::kEventJob) + "=" + job)) {
    if (const std::string uid = UidInEvent(event); !existing.contains(uid)) {
      gone[uid].push_back(std::move(event));
    }
  }
  for (auto& [uid, events] : gone) answers.push_back(AnswerForGone(std::move(events)));
  std::ranges::sort(answers, {},
                    [](const Answer& it) { return std::tie(it.view.ns, it.view.name); });
  return answers;
}

Result<std::vector<Answer>> FindJob(const Session& session, JobId id) {
  // A job's id does not tell its namespace, so look in all where that is allowed.
  auto answers = AskOfJob(session, id, session.ns_is_explicit ? session.ns : "");
  const bool looked_everywhere = answers && !session.ns_is_explicit;
  if (!answers && !session.ns_is_explicit) answers = AskOfJob(session, id, session.ns);
  if (!answers || !answers->empty()) return answers;
  const std::string job = std::to_string(id.value);
  return Fail("no pod " + (looked_everywhere ? "" : "in namespace " + session.ns + " ") +
              "has Slurm job " + job +
              ", or had it within the life of an event. If it was a pod's, `sacct -X -j " + job +
              " -o JobName%60,State` names the pod");
}

Result<std::vector<Answer>> FindSubject(const Session& session, const std::string& subject) {
  const std::size_t slash = subject.find('/');
  const std::string kind = slash == subject.npos ? "" : subject.substr(0, slash);
  const bool is_pod = kind == "pod" || kind == "pods";
  const std::string name = is_pod || kind == "job" ? subject.substr(slash + 1) : subject;
  const std::optional<JobId> job = is_pod ? std::nullopt : ParseJobId(name);
  if (kind == "job") {
    if (job) return FindJob(session, *job);
    return Fail(
        text::Quote(name) +
        " is no Slurm job id. For a Kubernetes Job, use `kubectl berth queue -l job-name=NAME`");
  }
  // A pod's name may be a number too.
  auto answers = AskOfPod(session, name);
  if (answers && !answers->empty()) return answers;
  if (job) return FindJob(session, *job);
  return Fail(answers ? "there is no pod " + name + " in namespace " + session.ns
                      : answers.error());
}

json AnswerAsJson(const Answer& answer) {
  json item = ToJson(answer.view);
  item["explanation"] = answer.explanation;
  item["events"] = json::array();
  for (const json& event : answer.events) {
    item["events"].push_back(
        {{"reason", Field(event, "reason")}, {"message", Field(event, "message")}});
  }
  return item;
}

void PrintAnswer(const Answer& answer) {
  const std::vector<json>& events = answer.events;
  std::cout << answer.explanation;
  if (!events.empty())
    std::cout << (answer.view.state == "Gone" ? "Its last events:\n" : "Warnings:\n");
  for (std::size_t i = events.size() - std::min(events.size(), kMostEventsShown); i < events.size();
       ++i) {
    std::cout << "  " << Printable(TextOf(Field(events[i], "reason"))) << ": "
              << Printable(TextOf(Field(events[i], "message"))) << "\n";
  }
}

}  // namespace

Result<int> Why(const Session& session, const ReportFlags& flags) {
  const auto answers = FindSubject(session, std::string(text::Trim(flags.subject)));
  if (!answers) return Fail(answers.error());
  if (flags.json) {
    json items = json::array();
    for (const Answer& answer : *answers) items.push_back(AnswerAsJson(answer));
    PrintJson({{"items", items}});
  } else {
    for (const Answer& answer : *answers) PrintAnswer(answer);
  }
  return 0;
}

}  // namespace berth::cli
