#pragma once

#include <string>
#include <vector>

#include "bridge/kube/client.h"
#include "bridge/model/device.h"
#include "bridge/model/node.h"
#include "bridge/model/pod.h"
#include "bridge/policy/config.h"
#include "bridge/slurm/slurm.h"
#include "scheduler/doctor/trials.h"

namespace berth::doctor {

// What doctor has seen of an installation.
struct Facts {
  std::string built_for;
  std::vector<SlurmFeature> features_lacking;
  bool can_switch_user = false;
  SlurmResult<SlurmSettings> settings;
  SlurmResult<std::vector<SlurmNode>> slurm_nodes;
  std::vector<std::string> hold_problems;
  std::string user = "0";  // As whom the trials were made.
  bool user_is_known = true;
  LookUp look_up;
  std::vector<Trial> trials;
  Time now;

  std::string kubernetes_problem;  // If there is one, nothing below is known.
  std::vector<std::string> missing_rights;
  Result<std::string> leader;
  // How many of the webhook's replicas answered; 0 when it is not registered.
  Result<int> webhook_replicas;
  Result<std::vector<Node>> nodes;
  Result<std::vector<Namespace>> namespaces;  // In scope.
  Result<std::vector<PodPtr>> pods;           // In the scheduler's sight.
  // Both are empty where Kubernetes has no DRA, or Berth may not see it.
  std::vector<DeviceClass> device_classes;
  std::vector<ResourceSlice> slices;
  std::vector<ResourceClaim> claims;
};

Facts Gather(const Config& config, kube::Client& client, slurm::Slurm& slurm,
             const std::string& user);

}  // namespace berth::doctor
