#include "bench/fleet.h"

#include <fmt/format.h>

#include <atomic>
#include <future>
#include <nlohmann/json.hpp>

#include "bridge/kube/codec.h"
#include "bridge/kube/watch.h"
#include "bridge/model/annotations.h"

namespace berth::bench {
namespace {

using kube::Field;
using kube::TextOf;
using nlohmann::json;

constexpr std::chrono::minutes kPatience{3};

std::string PodsOf(const std::string& ns) {
  return "/api/v1/namespaces/" + kube::Escape(ns) + "/pods";
}

}  // namespace

Fleet::Fleet(kube::Client& client, Subject subject)
    : client_(client),
      subject_(std::move(subject)),
      run_(fmt::format("bench{:x}", Clock::now().time_since_epoch().count())) {
  const auto see = [this](const json& pod) { See(pod); };
  const auto listed = [this] {
    const std::lock_guard lock(mutex_);
    listed_ = true;
    list_read_.notify_all();
  };
  watch_ = kube::StartWatch(
      client_, PodsOf(subject_.ns) + "?labelSelector=" + kube::Escape("berth-bench=" + run_),
      {.on_item = see, .on_listed = listed, .on_changed = see, .on_deleted = see});
  if (subject_.gang_size > 0) CreateJob();
  std::unique_lock lock(mutex_);
  if (!list_read_.wait_for(lock, Seconds(30), [this] { return listed_; })) {
    throw std::runtime_error("cannot list the pods of namespace " + subject_.ns);
  }
}

std::string Fleet::NameOf(std::size_t pod) const { return fmt::format("{}-{}", run_, pod); }

std::string Fleet::PathOf(std::size_t pod) const { return PodsOf(subject_.ns) + "/" + NameOf(pod); }

kube::Response Fleet::Send(const kube::Request& request) {
  kube::Response response = client_.Send(request);
  if (response.Ok()) return response;
  throw std::runtime_error(request.method + " " + request.path + ": " + response.Problem());
}

json Fleet::Manifest(const std::string& script) const {
  const json container = {
      {"name", "main"},
      {"image", "busybox:stable"},
      {"command", {"sh", "-c", script}},
      {"resources", {{"requests", {{"cpu", subject_.cpu}, {"memory", "64Mi"}}}}}};
  json pod = {{"metadata", {{"labels", {{"berth-bench", run_}}}}},
              {"spec",
               {{"schedulerName", subject_.scheduler_name},
                {"terminationGracePeriodSeconds", 5},
                {"restartPolicy", "Never"},
                {"containers", json::array({container})}}}};
  const auto annotate = [&](std::string_view key, const std::string& value) {
    if (!value.empty()) pod["metadata"]["annotations"][key] = value;
  };
  annotate("sunk.coreweave.com/partition", subject_.partition);
  annotate("sunk.coreweave.com/user-id", subject_.user_id);
  annotate(names::kPool, subject_.pooled ? "true" : "");
  annotate(names::kGang, subject_.gang_size > 0 ? "true" : "");
  return pod;
}

void Fleet::CreateJob() {
  const json job = {{"metadata", {{"name", run_}}},
                    {"spec",
                     {{"completionMode", "Indexed"},
                      {"completions", subject_.gang_size},
                      {"parallelism", subject_.gang_size},
                      {"template", Manifest("true")}}}};
  const std::string path = "/apis/batch/v1/namespaces/" + kube::Escape(subject_.ns) + "/jobs";
  job_uid_ = TextOf(Field(json::parse(Send({"POST", path, job.dump()}).body), "metadata", "uid"));
}

std::size_t Fleet::Create(const std::string& script) {
  std::unique_lock lock(mutex_);
  const std::size_t number = pods_.size();
  pods_.push_back({Clock::now()});
  seen_.emplace_back();
  lock.unlock();
  json pod = Manifest(script);
  pod["metadata"]["name"] = NameOf(number);
  if (!job_uid_.empty()) {
    pod["metadata"]["annotations"][names::kCompletionIndex] = std::to_string(number);
    pod["metadata"]["ownerReferences"].push_back({{"apiVersion", "batch/v1"},
                                                  {"kind", "Job"},
                                                  {"name", run_},
                                                  {"uid", job_uid_},
                                                  {"controller", true}});
  }
  Send({"POST", PodsOf(subject_.ns), pod.dump()});
  if (!subject_.bind_to.empty()) {
    const json binding = {{"metadata", {{"name", NameOf(number)}}},
                          {"target", {{"name", subject_.bind_to}}}};
    Send({"POST", PathOf(number) + "/binding", binding.dump()});
  }
  return number;
}

void Fleet::End(std::size_t pod) {
  if (subject_.no_kubelets) {
    // A phase alone is not a kubelet's word that the containers have stopped.
    Send({"PATCH", PathOf(pod) + "/status",
          R"({"status": {"phase": "Succeeded", "reason": "Done"}})", kube::kMergePatch});
  }
  Send({"DELETE", PathOf(pod)});
}

void Fleet::EndAll() {
  InParallel(pods_.size(), 4, [this](std::size_t pod) { End(pod); });
}

void Fleet::See(const json& pod) {
  const auto now = Clock::now();
  const std::string name = TextOf(Field(pod, "metadata", "name"));
  const std::string phase = TextOf(Field(pod, "status", "phase"));
  if (Field(pod, "spec", "nodeName").is_null()) return;
  const std::lock_guard lock(mutex_);
  const std::size_t number = std::stoul(name.substr(run_.size() + 1));
  Sighting& sighting = pods_.at(number);
  sighting.job = TextOf(Field(pod, "metadata", "annotations", names::kJobId.data()));
  sighting.bound = sighting.bound.value_or(now);
  if (phase != "Pending") sighting.running = sighting.running.value_or(now);
  if (phase == "Succeeded" || phase == "Failed")
    sighting.finished = sighting.finished.value_or(now);
  seen_[number].notify_all();
}

Fleet::Sighting Fleet::Await(std::size_t pod, Stage stage) {
  std::unique_lock lock(mutex_);
  if (!seen_.at(pod).wait_for(lock, kPatience,
                              [&] { return (pods_.at(pod).*stage).has_value(); })) {
    throw std::runtime_error("gave up waiting; see kubectl describe pod " + NameOf(pod));
  }
  return pods_.at(pod);
}

void InParallel(std::size_t count, int threads, const std::function<void(std::size_t)>& work) {
  std::atomic<std::size_t> next = 0;
  std::vector<std::future<void>> workers;
  workers.reserve(threads);
  for (int thread = 0; thread < threads; ++thread) {
    workers.push_back(std::async(std::launch::async, [&] {
      for (std::size_t item = next++; item < count; item = next++) work(item);
    }));
  }
  for (std::future<void>& worker : workers) worker.get();
}

}  // namespace berth::bench
