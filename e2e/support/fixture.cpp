#include "e2e/support/fixture.h"

#include <unistd.h>

#include <algorithm>
#include <ctime>
#include <iostream>

namespace berth::e2e {
namespace {

std::string UniqueName() {
  static const std::string run =
      std::to_string(std::time(nullptr) % 100000) + "-" + std::to_string(getpid());
  static int count = 0;
  return "t" + run + "-" + std::to_string(++count);
}

bool Has(const Words& words, const std::string& word) {
  return std::find(words.begin(), words.end(), word) != words.end();
}

bool IsRunning(const std::string& component) {
  for (const std::string& line : Split(Dev({"status"}), '\n')) {
    if (line.starts_with(component + " ")) return Contains(line, " running ");
  }
  return false;
}

// One step of cleaning up must not keep the others from running.
void Attempt(const std::function<void()>& step) {
  try {
    step();
  } catch (const Failure& failure) {
    ADD_FAILURE() << "while cleaning up: " << failure.what();
  }
}

void LoadSlurmConf(const std::string& content) {
  ReplaceSlurmConf(content);
  const Output output = TryExec({"scontrol", "reconfigure"});
  if (output.status == 0) return;
  // Until 24.11.6, says Slurm's changelog, a race can hang slurmctld once it has saved its state.
  if (SlurmRelease() != "24.11" || !Contains(output.err, "timed out"))
    throw Failure("scontrol reconfigure: " + output.err);
  std::cout << "slurmctld hangs in a reconfigure; starting it again\n";
  Dev({"kill", "slurmctld"});
  Dev({"start", "slurmctld"});
  Exec({"scontrol", "reconfigure"});  // For the nodes.
}

// Placeholders, which have a slash in their name, must end by themselves.
void EmptySlurm() {
  Words batch_jobs;
  for (const Record& job : Queue()) {
    if (!Contains(job["Name"], "/")) batch_jobs.push_back(job["JobID"]);
  }
  if (!batch_jobs.empty()) TryExec(Concat({"scancel"}, batch_jobs));
  try {
    Await("every placeholder to end", [] { return Queue().empty(); });
  } catch (const Failure&) {
    ADD_FAILURE() << "jobs outlived their pods:\n" << Exec({"squeue", "--all", "--long"});
    for (const Record& job : Queue()) TryExec({"scancel", job["JobID"]});
  }
}

void ResumeNodes() {
  Await("Slurm's nodes to be usable", [] {
    const std::string nodes = Exec({"sinfo", "--noheader", "--partition=all",
                                    "--states=down,drain,no_respond", "--format=%N"});
    if (!nodes.empty()) TryExec({"scontrol", "update", "NodeName=" + nodes, "State=RESUME"});
    return nodes.empty();
  });
}

}  // namespace

std::string JobOf(const Object& pod) { return pod.Annotation("sunk.coreweave.com/slurm-job-id"); }

std::string NodeOf(const Object& pod) { return pod["/spec/nodeName"]; }

void AwaitKillWaitRead(int seconds) {
  Await("Berth to read the new KillWait", [&] {
    return ApiGet("/api/v1/namespaces/berth-system/configmaps/berth-status")
               ["/data/killWaitSeconds"] == std::to_string(seconds);
  });
}

void ClusterTest::SetUp() { NewNamespace(); }

void ClusterTest::TearDown() {
  if (namespaces_.empty()) return;
  if (HasFailure()) Attempt([this] { PrintCluster(); });
  while (!undo_.empty()) {
    const std::function<void()> undo = std::move(undo_.back());
    undo_.pop_back();
    Attempt(undo);
  }
  Attempt([this] { RemoveWorkloads(); });
  Attempt(EmptySlurm);
  Attempt(ResumeNodes);
}

void ClusterTest::PrintCluster() const {
  const auto print = [](const Words& arguments) {
    const Output output = TryDev(arguments);
    std::cout << "--- ./dev " << ::testing::PrintToString(arguments) << "\n"
              << output.out << output.err;
  };
  for (const std::string& name : namespaces_) {
    print({"exec", "kubectl", "--request-timeout=10s", "-n", name, "get", "pods,events", "-owide"});
  }
  print({"exec", "squeue", "--all", "--format=%.5i %.30j %.10T %.10P %.6U %.8N %r"});
  print({"exec", "sinfo", "--partition=all", "--Node", "--format=%N %T %E"});
  print({"logs", "slurmctld", "--lines=15"});
  print({"logs", "scheduler", "--lines=40"});
  for (const std::string& component : touched_) {
    if (component != "scheduler") print({"logs", component, "--lines=15"});
  }
}

// The namespace controller would do all this, but only after a delay of 5 s.
void ClusterTest::RemoveWorkloads() const {
  for (const std::string& name : namespaces_) {
    const std::string path = "/api/v1/namespaces/" + name;
    // Deleting a namespace costs the API server more than most tests do, so one that can hold
    // nothing but pods is only emptied.
    if (used_kubectl_ && ApiGet(path)["/status/phase"] == "Active") ApiSend("DELETE", path);
    ApiSend("DELETE", path + "/pods?gracePeriodSeconds=1");
  }
  for (const std::string& name : namespaces_) {
    Await("the pods of " + name + " to go",
          [&] { return ApiGet("/api/v1/namespaces/" + name + "/pods").Items().empty(); });
  }
}

std::string ClusterTest::NewNamespace(const Words& labels) {
  std::string name = UniqueName();
  ApiSend("POST", "/api/v1/namespaces", R"({"metadata": {"name": ")" + name + R"(", "annotations":
      {"berth.slurm/users": "root,*", "berth.slurm/default-user": "root"}}})");
  namespaces_.push_back(name);
  if (!labels.empty()) Kubectl(Concat({"label", "namespace", name}, labels));
  Await("the default service account",
        [&] { return ApiGet("/api/v1/namespaces/" + name + "/serviceaccounts/default").Exists(); });
  return name;
}

void ClusterTest::SetUsers(const std::string& users) const {
  Exec({"kubectl", "annotate", "--overwrite", "namespace", Namespace(),
        "berth.slurm/users=" + users, "berth.slurm/default-user-"});
}

void ClusterTest::Defer(std::function<void()> undo) { undo_.push_back(std::move(undo)); }

std::string ClusterTest::TempFile(const std::string& content) {
  std::string path = SharedFolder() + "/" + UniqueName();
  WriteFile(path, content);
  return path;
}

std::string ClusterTest::Kubectl(const Words& arguments, const std::string& input) const {
  used_kubectl_ = true;
  return Exec(Concat({"kubectl", "-n", Namespace()}, arguments), input);
}

Output ClusterTest::TryKubectl(const Words& arguments, const std::string& input) const {
  used_kubectl_ = true;
  return TryExec(Concat({"kubectl", "-n", Namespace()}, arguments), input);
}

Output ClusterTest::TryCreate(const Pod& pod) const {
  const std::string own = Object::Parse(pod.Json())["/metadata/namespace"];
  return TryKubectl({"-n", own.empty() ? Namespace() : own, "create", "-f", "-"}, pod.Json());
}

void ClusterTest::Create(const Pod& pod) const {
  const std::string own = Object::Parse(pod.Json())["/metadata/namespace"];
  ApiSend("POST", "/api/v1/namespaces/" + (own.empty() ? Namespace() : own) + "/pods", pod.Json());
}

void ClusterTest::Create(const std::vector<Pod>& pods) const {
  for (const Pod& pod : pods) Create(pod);
}

void ClusterTest::Apply(const std::string& manifest) const {
  Kubectl({"apply", "-f", "-"}, manifest);
}

std::string ClusterTest::Qualified(const std::string& pod) const {
  return Contains(pod, "/") ? pod : Namespace() + "/" + pod;
}

void ClusterTest::Delete(const std::string& pod) const {
  const Words name = Split(Qualified(pod), '/');
  ApiSend("DELETE", "/api/v1/namespaces/" + name[0] + "/pods/" + name[1]);
}

ClusterTest::BatchRun ClusterTest::RunBatchExample(const Words& options, const std::string& script,
                                                   const Words& arguments) {
  const std::string output = TempFile();
  Exec({"chown", "2001", output});
  const Words sbatch =
      Concat({"exec", "--user", "2001", "env", "--chdir=" + SharedFolder(), "--unset=KUBECONFIG",
              "--unset=KUBECACHEDIR", "HOME=" + output + "-home", "sbatch", "--parsable",
              "--output=" + output},
             options);
  Exec({"install", "--directory", "--owner=2001", output + "-home"});
  const std::string job = Dev(Concat(sbatch, Concat({TempFile(ReadFile(script))}, arguments)));
  Await("the job to end", [&] { return Contains("COMPLETED FAILED", ShowJob(job)["JobState"]); });
  return {job, ReadFile(output)};
}

Object ClusterTest::GetPod(const std::string& pod) const {
  const Words name = Split(Qualified(pod), '/');
  return ApiGet("/api/v1/namespaces/" + name[0] + "/pods/" + name[1]);
}

std::vector<Object> ClusterTest::Pods(const std::string& label_selector) const {
  return ApiGet("/api/v1/namespaces/" + Namespace() + "/pods?labelSelector=" + label_selector)
      .Items();
}

std::vector<Object> ClusterTest::Events(const std::string& pod, const std::string& reason) const {
  const Words name = Split(Qualified(pod), '/');
  return ApiGet("/api/v1/namespaces/" + name[0] + "/events?fieldSelector=involvedObject.name=" +
                name[1] + (reason.empty() ? "" : ",reason=" + reason))
      .Items();
}

std::vector<Record> ClusterTest::Placeholders(const std::string& pod) const {
  std::vector<Record> jobs = Queue();
  std::erase_if(jobs, [&](const Record& job) { return job["Name"] != Qualified(pod); });
  return jobs;
}

std::vector<Record> ClusterTest::AccountedPlaceholders() const {
  std::vector<Record> jobs = Sacct();
  std::erase_if(jobs,
                [&](const Record& job) { return !job["JobName"].starts_with(Namespace() + "/"); });
  return jobs;
}

Object ClusterTest::AwaitPod(const std::string& pod, const std::string& what,
                             const std::function<bool(const Object&)>& holds) const {
  Object latest;
  Await("pod " + pod + " " + what, [&] {
    latest = GetPod(pod);
    if (!holds(latest)) throw Failure("its status is '" + latest["/status"] + "'");
    return true;
  });
  return latest;
}

Object ClusterTest::AwaitBound(const std::string& pod) const {
  return AwaitPod(pod, "to be bound", [](const Object& now) { return !NodeOf(now).empty(); });
}

Object ClusterTest::AwaitPhase(const std::string& pod, const std::string& phase) const {
  return AwaitPod(pod, "to be " + phase,
                  [&](const Object& now) { return now["/status/phase"] == phase; });
}

void ClusterTest::AwaitGone(const std::string& pod) const {
  AwaitPod(pod, "to go", [](const Object& now) { return !now.Exists(); });
}

std::string ClusterTest::AwaitUnscheduled(const std::string& pod, const std::string& text) const {
  const auto says_so = [&](const Object& now) {
    const Object condition = now.Condition("PodScheduled");
    return condition["/status"] == "False" && Contains(condition["/message"], text);
  };
  return AwaitPod(pod, "to be unscheduled with '" + text + "'", says_so)
      .Condition("PodScheduled")["/message"];
}

Object ClusterTest::AwaitEvent(const std::string& pod, const std::string& reason,
                               const std::string& text) const {
  Object found;
  Await("an event " + reason + " with '" + text + "' on " + pod, [&] {
    for (const Object& event : Events(pod, reason)) {
      if (Contains(event["/message"], text)) found = event;
    }
    return found.Exists();
  });
  return found;
}

Record ClusterTest::AwaitPlaceholder(const std::string& pod) const {
  std::vector<Record> jobs;
  Await("a placeholder for " + pod, [&] { return !(jobs = Placeholders(pod)).empty(); });
  return jobs.front();
}

void ClusterTest::RestoreLater(const std::string& component, bool reconfigured) {
  if (reconfigured) reconfigured_.push_back(component);
  if (Has(touched_, component)) return;
  touched_.push_back(component);
  Defer([this, component, was_running = IsRunning(component)] {
    if (!was_running) {
      TryDev({"stop", component});
      WriteFile(StateFolder() + "/run/" + component + ".arguments", "");
    } else if (Has(reconfigured_, component)) {
      Dev({"restart", component});
    } else {
      TryDev({"resume", component});
      Dev({"start", component});
    }
  });
}

Words ClusterTest::ConfigFlags(const std::string& config) {
  return config.empty() ? Words() : Words{"--config", TempFile(config)};
}

void ClusterTest::Kill(const std::string& component) {
  RestoreLater(component);
  Dev({"kill", component});
}

int ClusterTest::Stop(const std::string& component) {
  RestoreLater(component);
  return TryDev({"stop", component}).status;
}

void ClusterTest::Pause(const std::string& component) {
  RestoreLater(component);
  Dev({"pause", component});
}

void ClusterTest::Resume(const std::string& component) { Dev({"resume", component}); }

void ClusterTest::Start(const std::string& component, const std::string& config) {
  RestoreLater(component, !config.empty());
  Dev(Concat({"start", component}, ConfigFlags(config)));
}

void ClusterTest::Restart(const std::string& component, const std::string& config,
                          const Words& flags) {
  RestoreLater(component, !config.empty() || !flags.empty());
  Dev(Concat(Concat({"restart", component}, ConfigFlags(config)), flags));
}

void ClusterTest::ReconfigureSlurm(const Words& lines) {
  const std::string before = ReadSlurmConf();
  Defer([before] { LoadSlurmConf(before); });
  Words kept = Split(before, '\n');
  for (const std::string& line : lines) {
    const std::string key = line.substr(0, line.find('=') + 1);
    if (key.ends_with("Name=")) continue;
    std::erase_if(kept, [&](const std::string& old) { return old.starts_with(key); });
  }
  std::string after;
  for (const std::string& line : Concat(kept, lines)) after += line + "\n";
  LoadSlurmConf(after);
}

void ClusterTest::LimitUser2001(const std::string& limit, const std::string& shown) {
  const auto set = [shown](const std::string& setting, bool is_shown) {
    Exec({"sacctmgr", "--immediate", "modify", "user", "user2001", "set", setting});
    Await("the controller to know of " + setting, [&] {
      const Words show{"scontrol", "show", "assoc_mgr", "users=user2001", "flags=assoc"};
      return Contains(Exec(show), shown) == is_shown;
    });
  };
  Defer([=] { set(limit.substr(0, limit.rfind('=')) + "=-1", false); });
  set(limit, true);
}

}  // namespace berth::e2e
