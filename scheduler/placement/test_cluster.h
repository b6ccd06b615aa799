#pragma once

#include <gtest/gtest.h>

#include "scheduler/placement/placement.h"

namespace berth::placement {

// Nodes n1 to n4, of 8 CPUs and 2 GPUs in both systems. n1 and n2 are in the zone and partition
// "a", the others in "b".
class TestCluster : public testing::Test {
 protected:
  using Names = std::vector<std::string>;

  TestCluster() {
    for (const std::string name : {"n1", "n2", "n3", "n4"}) {
      const std::string zone = name < "n3" ? "a" : "b";
      placement.SetNode(MakeNode(name, zone));
      slurm.push_back(
          {.name = name, .partitions = {"all", zone}, .cpus = 8, .memory_mib = 8192, .gpus = 2});
    }
    placement.SetSlurmNodes(slurm);
    placement.SetDefaultPartition("all");
  }

  static Node MakeNode(const std::string& name, const std::string& zone = "a") {
    return {.name = name,
            .labels = {{"host", name}, {"zone", zone}},
            .allocatable = {{"cpu", Quantity::Whole(8)},
                            {"memory", Quantity::Whole(8LL << 30)},
                            {"nvidia.com/gpu", Quantity::Whole(2)},
                            {"pods", Quantity::Whole(110)}},
            .ready = true};
  }

  static Pod MakePod(const std::string& name, std::int64_t cpus = 1) {
    return {.uid = {name},
            .ns = "default",
            .name = name,
            .labels = {{"app", name}},
            .requests = {{"cpu", Quantity::Whole(cpus)}, {"memory", Quantity::Whole(1 << 20)}}};
  }

  static LabelSelector App(const std::string& name) {
    return {{"app", Requirement::Operator::kIn, {name}}};
  }

  static PodPtr Ptr(Pod pod) { return std::make_shared<const Pod>(std::move(pod)); }

  void Bind(Pod pod, const std::string& node) {
    pod.node_name = node;
    placement.SetPod(Ptr(std::move(pod)));
  }

  Feasibility Evaluate(const Pod& pod) const {
    return placement.Evaluate({Ptr(pod)}, request, {}, /*heed_unsettled=*/true);
  }

  Config config;
  Placement placement{config};
  std::vector<SlurmNode> slurm;
  JobRequest request;
};

}  // namespace berth::placement
