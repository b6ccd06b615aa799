#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <string>
#include <vector>

#include "e2e/support/cluster.h"
#include "e2e/support/kubernetes.h"
#include "e2e/support/process.h"

namespace berth::e2e {

// The id of a bound pod's placeholder, and its node.
std::string JobOf(const Object& pod);
std::string NodeOf(const Object& pod);

// Berth reads slurm.conf once a poll. A new KillWait in its status shows that it has.
void AwaitKillWaitRead(int seconds);

// Gives a test a namespace of its own. Afterwards it shows the state of a cluster on which the
// test failed, undoes what the helpers below changed, removes the test's pods and batch jobs,
// resumes drained nodes, and fails the test if a placeholder stays behind.
//
// A pod is named "pod" in the test's namespace and "namespace/pod" elsewhere.
class ClusterTest : public ::testing::Test {
 protected:
  void SetUp() override;
  void TearDown() override;

  const std::string& Namespace() const { return namespaces_.front(); }
  // Makes another namespace, which is cleaned up likewise. Labels are "key=value". Its pods may be
  // anybody, and are root by default.
  std::string NewNamespace(const Words& labels = {});
  // In place of those of the test's namespace, with no default.
  void SetUsers(const std::string& users) const;
  // Runs after the test, last first.
  void Defer(std::function<void()> undo);
  // Writes a file in SharedFolder() and returns its path.
  std::string TempFile(const std::string& content = "");

  // kubectl in the test's namespace.
  std::string Kubectl(const Words& arguments, const std::string& input = "") const;
  Output TryKubectl(const Words& arguments, const std::string& input = "") const;
  void Create(const Pod& pod) const;
  void Create(const std::vector<Pod>& pods) const;
  // Warnings and refusals are in `err`.
  Output TryCreate(const Pod& pod) const;
  // Any manifest, in YAML or JSON.
  void Apply(const std::string& manifest) const;
  // Does not wait.
  void Delete(const std::string& pod) const;

  struct BatchRun {
    std::string job;
    std::string output;
  };
  // Runs a script of the repository to its end as user 2001. The issuer must be running.
  BatchRun RunBatchExample(const Words& options, const std::string& script,
                           const Words& arguments = {});

  Object GetPod(const std::string& pod) const;
  std::vector<Object> Pods(const std::string& label_selector = "") const;
  std::vector<Object> Events(const std::string& pod, const std::string& reason = "") const;
  // The unfinished Slurm jobs named after the pod.
  std::vector<Record> Placeholders(const std::string& pod) const;
  // What sacct has on this test's placeholders. Earlier tests have used the cluster too.
  std::vector<Record> AccountedPlaceholders() const;

  Object AwaitPod(const std::string& pod, const std::string& what,
                  const std::function<bool(const Object&)>& holds) const;
  Object AwaitBound(const std::string& pod) const;
  Object AwaitPhase(const std::string& pod, const std::string& phase) const;
  Object AwaitRunning(const std::string& pod) const { return AwaitPhase(pod, "Running"); }
  void AwaitGone(const std::string& pod) const;
  // Waits for PodScheduled=False with `text` in its message, and returns the message.
  std::string AwaitUnscheduled(const std::string& pod, const std::string& text = "") const;
  // An empty reason matches any.
  Object AwaitEvent(const std::string& pod, const std::string& reason,
                    const std::string& text = "") const;
  Record AwaitPlaceholder(const std::string& pod) const;

  // Components, as `./dev status` names them. Each is put back as it was after the test.
  void Kill(const std::string& component);
  // Sends SIGTERM, and returns the exit status.
  int Stop(const std::string& component);
  void Pause(const std::string& component);
  void Resume(const std::string& component);
  // `config` is YAML that is merged over the cluster's. Start without it keeps the last one.
  void Start(const std::string& component, const std::string& config = "");
  void Restart(const std::string& component, const std::string& config = "",
               const Words& flags = {});
  // Sets lines of slurm.conf ("KillWait=20"), and runs `scontrol reconfigure`.
  void ReconfigureSlurm(const Words& lines);
  // Sets a limit of user 2001 ("MaxJobs=4"), and waits until the controller's account of that user
  // has `shown` ("MaxJobs=4(").
  void LimitUser2001(const std::string& limit, const std::string& shown);

 private:
  std::string Qualified(const std::string& pod) const;
  Words ConfigFlags(const std::string& config);
  void RestoreLater(const std::string& component, bool reconfigured = false);
  void PrintCluster() const;
  void RemoveWorkloads() const;

  Words namespaces_;
  mutable bool used_kubectl_ = false;
  Words touched_;
  Words reconfigured_;
  std::vector<std::function<void()>> undo_;
};

}  // namespace berth::e2e
