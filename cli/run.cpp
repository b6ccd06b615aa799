#include <fmt/core.h>

#include <condition_variable>
#include <csignal>
#include <cstdio>
#include <nlohmann/json.hpp>
#include <random>

#include "bridge/kube/codec.h"
#include "bridge/policy/config.h"
#include "bridge/policy/text.h"
#include "cli/commands.h"
#include "cli/log_cursor.h"
#include "cli/pod_view.h"
#include "cli/rights.h"

namespace berth::cli {
namespace {

using kube::Field;
using kube::TextOf;
using nlohmann::json;
using Clock = std::chrono::steady_clock;

constexpr Seconds kLongestOutage{60};
constexpr std::size_t kMostOutputInJson = 16 << 20;

// Waits ever longer between looks, as a sandbox may be queued for hours.
class Pacer {
 public:
  explicit Pacer(std::stop_token stop) : stop_(std::move(stop)) {}

  // False once a stop is requested.
  bool Wait() {
    const auto pause = std::clamp<Clock::duration>(Elapsed() / 10, Duration(50), Seconds(2));
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any().wait_for(lock, stop_, pause, [] { return false; });
    return !stop_.stop_requested();
  }
  Clock::duration Elapsed() const { return Clock::now() - began_; }

 private:
  std::stop_token stop_;
  Clock::time_point began_ = Clock::now();
};

std::string RandomName() {
  std::random_device random;
  return fmt::format("sandbox-{:08x}{:04x}", random(), random() & 0xffff);
}

Result<std::string> NamespaceFor(const Session& session, const Profile& profile) {
  if (session.ns_is_explicit || profile.namespace_strategy.empty()) return session.ns;
  if (profile.namespace_strategy == "static") return profile.namespace_name;
  const kube::Response response = session.client->Send(
      {"POST", "/apis/authentication.k8s.io/v1/selfsubjectreviews",
       R"({"apiVersion":"authentication.k8s.io/v1","kind":"SelfSubjectReview"})"});
  const json review = kube::ParseJson(response.body).value_or(json());
  const std::string user = TextOf(Field(review, "status", "userInfo", "username"));
  if (user.empty()) return Fail("cannot learn your user name, so give -n: " + response.Problem());
  return UserNamespace(profile, user);
}

const json& ContainerState(const json& pod) {
  for (const json& status : kube::ItemsOf(Field(pod, "status", "containerStatuses"))) {
    if (Field(status, "name") == "sandbox") return Field(status, "state");
  }
  return kube::ItemsOf(json());
}

// Why Slurm or Kubernetes is ending the pod; empty if neither is.
std::string Disruption(const json& pod) {
  for (const json& condition : kube::ItemsOf(Field(pod, "status", "conditions"))) {
    if (Field(condition, "type") == "DisruptionTarget" && Field(condition, "status") == "True") {
      return "the sandbox was stopped: " + TextOf(Field(condition, "message"));
    }
  }
  return Field(pod, "metadata", "deletionTimestamp").is_null() ? "" : "the sandbox was deleted";
}

// Berth and the kubelet would try again for ever, but a caller wants an answer.
bool IsHopeless(const PodView& view) {
  if (view.state != "Waiting" && view.state != "Queued") {
    return view.state == "Failed" ||
           text::Contains(
               {"ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName",
                "CreateContainerConfigError", "CreateContainerError"},
               view.reason);
  }
  return !view.waiting_helps;
}

class Sandbox {
 public:
  Sandbox(const Session& session, const SandboxFlags& flags, std::string ns, std::string name,
          std::stop_token stop)
      : session_(session),
        flags_(flags),
        ns_(std::move(ns)),
        name_(std::move(name)),
        pod_path_(CorePath(ns_, "pods", name_)),
        policies_path_("/apis/networking.k8s.io/v1/namespaces/" + kube::Escape(ns_) +
                       "/networkpolicies"),
        stop_(std::move(stop)) {}

  // The policy comes first, so that the pod never runs without it.
  Result<void> Create(const json& pod, const json& policy, std::string new_namespaces_profile) {
    new_namespaces_profile_ = std::move(new_namespaces_profile);
    if (!policy.is_null()) {
      if (auto made = Post(policies_path_, policy, has_policy_); !made) return made;
    }
    if (auto made = Post(CorePath(ns_, "pods"), pod, has_pod_); !made) return made;
    if (auto read = Refresh(); !read) return read;
    Progress(fmt::format("created pod {}/{}", ns_, name_));
    ReportOverrides(pod);
    if (!has_policy_) return {};
    // Should this program be killed, the policy goes when the pod does.
    const json owner{{"apiVersion", "v1"}, {"kind", "Pod"}, {"name", name_}, {"uid", Uid()}};
    session_.client->Send(
        {"PATCH", policies_path_ + "/" + name_,
         kube::DumpJson({{"metadata", {{"ownerReferences", json::array({owner})}}}}),
         kube::kMergePatch});
    return {};
  }

  Result<void> AwaitStart(std::optional<Duration> timeout) {
    std::string shown;
    for (Pacer pacer(stop_);; pacer.Wait()) {
      if (auto read = Refresh(); !read) return read;
      const json& state = ContainerState(pod_);
      if (state.contains("running") || state.contains("terminated")) return {};
      const PodView view = ViewOf(pod_);
      const std::string status =
          view.job_id.empty() || !view.message.empty()
              ? view.message
              : fmt::format("Slurm job {} has node {}", view.job_id, view.node);
      if (const std::string why = Disruption(pod_); !why.empty()) return Fail(why);
      if (IsHopeless(view)) return Fail("the sandbox cannot start: " + status);
      if (!status.empty() && std::exchange(shown, status) != status) Progress(status);
      if (timeout && pacer.Elapsed() > *timeout) {
        return Fail(fmt::format("the sandbox did not start within {}: {}", flags_.timeout,
                                status.empty() ? "Berth has not taken it up" : status));
      }
    }
  }

  Result<int> Follow() {
    for (Pacer pacer(stop_);; pacer.Wait()) {
      const bool had_ended = ContainerState(pod_).contains("terminated");
      const kube::Response response = CopyOutput();
      if (output_closed_) return 128 + SIGPIPE;
      if (response.status == 403) return Fail(response.Problem());
      if (auto read = Refresh(); !read) return Fail(read.error());
      const json& ended = Field(ContainerState(pod_), "terminated");
      if (const std::string why = Disruption(pod_); !why.empty()) {
        if (ended.is_object()) return Fail(why);
        continue;
      }
      if (!ended.is_object()) {
        const PodView view = ViewOf(pod_);
        if (view.state == "Failed") return Fail("the sandbox failed: " + view.message);
        continue;
      }
      // Only a read that began after the end is sure to have had everything.
      if (!had_ended) continue;
      // Deleted before its phase says so, a pod that failed would be accounted as completed.
      if (TextOf(Field(pod_, "status", "phase")) == "Running") continue;
      if (!response.Ok()) Say("the output may be incomplete: " + response.Problem());
      const std::string reason = TextOf(Field(ended, "reason"));
      const std::string message = TextOf(Field(ended, "message"));
      if (reason != "Completed" && reason != "Error")
        Say(reason + (message.empty() ? "" : ": " + message));
      return static_cast<int>(kube::NumberOf(Field(ended, "exitCode"), 1));
    }
  }

  // For -o json.
  void Describe(json& result) const {
    if (pod_.is_null()) return;
    const PodView view = ViewOf(pod_);
    result.update({{"namespace", ns_},
                   {"name", name_},
                   {"jobId", NumberOrNull(view.job_id)},
                   {"node", TextOrNull(view.node)},
                   {"output", output_.substr(0, kMostOutputInJson)},
                   {"outputIsCut", output_.size() > kMostOutputInJson}});
  }

  void CleanUp() const {
    if (flags_.keep && has_pod_) return Say(fmt::format("kept pod {}/{}", ns_, name_));
    if (has_pod_ && !Remove(pod_path_)) return;
    // The policy stays for as long as the pod's process may.
    for (Pacer pacer({}); has_pod_ && session_.client->Send({.path = pod_path_}).status != 404;) {
      if (pacer.Elapsed() > kLongestOutage) return Say("the pod is still stopping");
      pacer.Wait();
    }
    if (has_policy_) Remove(policies_path_ + "/" + name_);
  }

 private:
  std::string Uid() const { return TextOf(Field(pod_, "metadata", "uid")); }

  void Progress(std::string_view message) const {
    if (!flags_.quiet) Say(message);
  }

  bool Remove(const std::string& path) const {
    const kube::Response response = session_.client->Send({"DELETE", path});
    if (response.Ok() || response.status == 404) return true;
    Say(fmt::format("cannot remove {}/{}: {}", ns_, name_, response.Problem()));
    return false;
  }

  Result<void> CreateNamespace() {
    const std::string profile = std::exchange(new_namespaces_profile_, "");
    if (profile.empty()) {
      return Fail("namespace " + ns_ + " does not exist: have it created, or give another with -n");
    }
    const json labels{{"app.kubernetes.io/managed-by", "kubectl-berth"},
                      {names::kProfile, profile},
                      {names::kPodSecurity, "baseline"}};
    const json ns{{"metadata", {{"name", ns_}, {"labels", labels}}}};
    const auto response = session_.client->Send({"POST", "/api/v1/namespaces", kube::DumpJson(ns)});
    if (!response.Ok() && response.status != 409) return Fail(response.Problem());
    if (response.Ok()) Progress("created namespace " + ns_);
    return {};
  }

  // Sets `may_exist` also when no answer came. The name is random, so a 409 is our own echo.
  Result<void> Post(const std::string& path, const json& object, bool& may_exist) {
    for (Pacer pacer(stop_);;) {
      const auto response = session_.client->Send({"POST", path, kube::DumpJson(object)});
      may_exist = response.Ok() || response.status == 409 || response.status == 0;
      if (response.Ok() || response.status == 409) return {};
      if (response.status == 404) {
        if (auto made = CreateNamespace(); !made) return made;
        continue;
      }
      // A new namespace gets its service account a moment later.
      const bool too_early =
          response.Problem().find("serviceaccount \"default\" not found") != std::string::npos;
      if (!too_early || pacer.Elapsed() > kLongestOutage || !pacer.Wait()) {
        return Fail(response.Problem());
      }
    }
  }

  Result<void> Refresh() {
    for (Pacer pacer(stop_); !stop_.stop_requested(); pacer.Wait()) {
      const kube::Response response = session_.client->Send({.path = pod_path_});
      if (response.Ok())
        return kube::ParseJson(response.body).map([&](json pod) { pod_ = std::move(pod); });
      if (response.status == 404) return Fail(WhyGone());
      const bool may_pass =
          response.status == 0 || response.status == 429 || response.status >= 500;
      if (!may_pass || pacer.Elapsed() > kLongestOutage) return Fail(response.Problem());
    }
    return Fail("interrupted");
  }

  std::string WhyGone() const {
    if (std::string why = Disruption(pod_); !why.empty()) return why;
    const auto events = session_.Events(ns_, "type=Warning,involvedObject.name=" + name_);
    return "the sandbox was deleted" +
           (events.empty() ? "" : ": " + TextOf(Field(events.back(), "message")));
  }

  void ReportOverrides(const json& asked) const {
    for (const char* part : {"labels", "annotations"}) {
      const StringMap got = kube::StringMapOf(Field(pod_, "metadata", part));
      for (const auto& [key, value] : kube::StringMapOf(Field(asked, "metadata", part))) {
        if (ValueOf(got, key) != value) Say("warning: the cluster's policy overrides " + key);
      }
    }
  }

  // The log has no cursor but time, so a later read starts at the last line and skips what is
  // known.
  kube::Response CopyOutput() {
    const std::string since = log_.Resume();
    return session_.client->Stream(
        pod_path_ + "/log?container=sandbox&follow=true&timestamps=true" +
            (since.empty() ? "" : "&sinceTime=" + kube::Escape(since)),
        [&](std::string_view piece) {
          const std::string fresh = log_.Take(piece);
          if (flags_.json) {
            if (output_.size() <= kMostOutputInJson) output_ += fresh;
            return true;
          }
          output_closed_ = std::fwrite(fresh.data(), 1, fresh.size(), stdout) != fresh.size() ||
                           std::fflush(stdout) != 0;
          return !output_closed_;
        },
        stop_);
  }

  const Session& session_;
  const SandboxFlags& flags_;
  const std::string ns_;
  const std::string name_;
  const std::string pod_path_;
  const std::string policies_path_;
  const std::stop_token stop_;
  json pod_;
  LogCursor log_;
  std::string output_;                  // Only with -o json.
  std::string new_namespaces_profile_;  // Empty if no namespace is to be made.
  bool has_pod_ = false;
  bool has_policy_ = false;
  bool output_closed_ = false;
};

Result<int> RunSandbox(const Session& session, const SandboxFlags& flags,
                       const std::stop_token& stop, json& result) {
  std::optional<Duration> timeout;
  if (!flags.timeout.empty()) {
    const auto parsed = ParseDuration(flags.timeout);
    if (!parsed) return Fail("--timeout " + parsed.error());
    if (*parsed > Duration(0)) timeout = *parsed;
  }
  const auto installation = ChooseInstallation(session.installations, flags.profile);
  if (!installation) return Fail(installation.error());
  const Profile profile =
      flags.profile.empty() ? Profile() : installation->profiles.at(flags.profile);

  const std::string name = RandomName();
  const auto pod = SandboxPod(name, flags, *installation, profile);
  if (!pod) return Fail(pod.error());
  const auto policy = SandboxNetworkPolicy(name, profile, flags.egress);
  if (!policy) return Fail(policy.error());
  const auto ns = NamespaceFor(session, profile);
  if (!ns) return Fail(ns.error());
  if (std::string why = installation->WhyNotServed(*ns); !why.empty()) return Fail(std::move(why));
  const auto allowed = CheckRightsToRun(session, *ns, !policy->is_null(), !flags.keep);
  if (!allowed) return Fail(allowed.error());

  Sandbox sandbox(session, flags, *ns, name, stop);
  Result<int> status =
      sandbox
          .Create(*pod, *policy,
                  profile.create_namespace && !session.ns_is_explicit ? profile.name : "")
          .and_then([&] { return sandbox.AwaitStart(timeout); })
          .and_then([&] { return sandbox.Follow(); });
  sandbox.CleanUp();
  sandbox.Describe(result);
  return status;
}

}  // namespace

Result<int> Run(const Session& session, const SandboxFlags& flags, const std::stop_token& stop) {
  json result = json::object();
  Result<int> status = RunSandbox(session, flags, stop, result);
  result["exitCode"] = status ? json(*status) : json();
  result["error"] = status ? json() : json(status.error());
  if (flags.json) PrintJson(result);
  return status;
}

}  // namespace berth::cli
