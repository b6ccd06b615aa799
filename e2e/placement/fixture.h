#pragma once

#include <gmock/gmock.h>

#include "e2e/support/fixture.h"

namespace berth::e2e {

inline constexpr const char* kHost = "kubernetes.io/hostname";

// Whatever these helpers change is undone after the test, which fails if a kubelet refused a pod.
class PlacementTest : public ClusterTest {
 protected:
  void TearDown() override {
    for (const Object& pod : Pods()) {
      EXPECT_NE(pod["/status/phase"], "Failed") << pod["/metadata/name"] << pod["/status"];
    }
    ClusterTest::TearDown();
  }

  void LabelNodes(const Words& nodes, const std::string& key, const std::string& value) {
    const Words label = Concat({"kubectl", "label", "--overwrite", "node"}, nodes);
    Defer([=] { Exec(Concat(label, {key + "-"})); });
    Exec(Concat(label, {key + "=" + value}));
  }

  // `taint` is key=value:effect.
  void TaintNodes(const Words& nodes, const std::string& taint) {
    const Words command = Concat({"kubectl", "taint", "node"}, nodes);
    Defer([=] { Exec(Concat(command, {taint + "-"})); });
    Exec(Concat(command, {taint}));
  }

  void Cordon(const std::string& node) {
    Defer([=] { Exec({"kubectl", "uncordon", node}); });
    Exec({"kubectl", "cordon", node});
  }

  // Unlike ReconfigureSlurm it can add nodes, which takes a restart of the controller.
  void ExtendSlurm(const Words& lines) {
    const std::string before = ReadSlurmConf();
    const auto load = [](const std::string& content) {
      ReplaceSlurmConf(content);
      Dev({"restart", "slurmctld"});
    };
    Defer([=, this] {
      // A job on a node that Slurm has forgotten would never complete.
      Kubectl({"delete", "pods", "--all", "--grace-period=1"});
      Await("Slurm to be empty", [] { return Queue().empty(); });
      load(before);
    });
    std::string after = before;
    for (const std::string& line : lines) after += line + "\n";
    load(after);
  }

  // For the machine of the local cluster that a test will start, such as n5.
  void RemoveMachineLater(const std::string& machine, const std::string& node) {
    Defer([=] {
      Dev({"kill", machine});
      Exec({"kubectl", "delete", "--ignore-not-found", "node", node});
    });
  }

  // A pod that Berth did not place, like a DaemonSet's.
  static Pod Foreign(const std::string& name, const std::string& node) {
    return Pod(name).Scheduler("default-scheduler").Set("/spec/nodeName", "\"" + node + "\"");
  }

  static Pod Pinned(const std::string& name, const std::string& node) {
    return Pod(name).Set("/spec/nodeSelector/kubernetes.io~1hostname", "\"" + node + "\"");
  }

  // Creates the pod, and returns the Node on which it then runs.
  std::string Place(const Pod& pod) {
    Create(pod);
    return NodeOf(AwaitRunning(Object::Parse(pod.Json())["/metadata/name"]));
  }
};

}  // namespace berth::e2e
