#include <nlohmann/json.hpp>

#include "bridge/kube/codec.h"
#include "bridge/kube/codec/parts.h"
#include "bridge/model/annotations.h"

namespace berth::kube {
namespace {

using nlohmann::json;

std::string NameOf(const json& object) { return TextOf(Field(object, "metadata", "name")); }

StringMap LabelsOf(const json& object) { return StringMapOf(Field(object, "metadata", "labels")); }

const json& Annotation(const json& object, const char* key) {
  return Field(object, "metadata", "annotations", key);
}

// Kubernetes still lets the beta annotation win over the field.
std::string StorageClassOf(const json& object) {
  const json& beta = Annotation(object, "volume.beta.kubernetes.io/storage-class");
  return TextOf(beta.is_string() ? beta : Field(object, "spec", "storageClassName"));
}

std::string VolumeModeOf(const json& spec) {
  const std::string mode = TextOf(Field(spec, "volumeMode"));
  return mode.empty() ? "Filesystem" : mode;
}

}  // namespace

Node DecodeNode(const json& object) {
  const json& spec = Field(object, "spec");
  const json& status = Field(object, "status");
  Node node{.name = NameOf(object),
            .labels = LabelsOf(object),
            .allocatable = ResourcesOf(Field(status, "allocatable")),
            .provider_id = TextOf(Field(spec, "providerID")),
            .kubelet_version = TextOf(Field(status, "nodeInfo", "kubeletVersion")),
            .declared_features = TextsOf(Field(status, "declaredFeatures")),
            .gpu_order = TextOf(Annotation(object, names::kGpuOrder.data())),
            .external_partitions = TextOf(Annotation(object, names::kExternalPartitions.data())),
            .topology = TextOf(Annotation(object, names::kTopologySpec.data())),
            .cordoned = IsTrue(Field(spec, "unschedulable"))};
  for (const json& taint : ItemsOf(Field(spec, "taints"))) {
    node.taints.push_back({.key = TextOf(Field(taint, "key")),
                           .value = TextOf(Field(taint, "value")),
                           .effect = TextOf(Field(taint, "effect"))});
  }
  for (const json& address : ItemsOf(Field(status, "addresses"))) {
    node.addresses.push_back(TextOf(Field(address, "address")));
    if (node.internal_ip.empty() && TextOf(Field(address, "type")) == "InternalIP") {
      node.internal_ip = node.addresses.back();
    }
  }
  for (const json& condition : ItemsOf(Field(status, "conditions"))) {
    if (TextOf(Field(condition, "type")) != "Ready") continue;
    node.ready = TextOf(Field(condition, "status")) == "True";
    node.ready_since = ParseTime(TextOf(Field(condition, "lastTransitionTime"))).value_or(Time());
  }
  return node;
}

Namespace DecodeNamespace(const json& object) {
  Namespace ns{NameOf(object), LabelsOf(object),
               StringMapOf(Field(object, "metadata", "annotations"))};
  std::erase_if(ns.annotations,
                [](const auto& entry) { return !entry.first.starts_with(names::kBerthPrefix); });
  return ns;
}

Claim DecodeClaim(const json& object) {
  const json& metadata = Field(object, "metadata");
  const json& spec = Field(object, "spec");
  Claim claim{.ns = TextOf(Field(metadata, "namespace")),
              .name = NameOf(object),
              .uid = TextOf(Field(metadata, "uid")),
              .resource_version = ResourceVersionOf(object),
              .storage_class = StorageClassOf(object),
              .volume = TextOf(Field(spec, "volumeName")),
              .selected_node = TextOf(Annotation(object, "volume.kubernetes.io/selected-node")),
              .selected_for = TextOf(Annotation(object, names::kSelectedFor.data())),
              .volume_mode = VolumeModeOf(spec),
              .access_modes = TextsOf(Field(spec, "accessModes")),
              .selector = LabelSelectorOf(Field(spec, "selector")),
              .size = QuantityOf(Field(spec, "resources", "requests", "storage")),
              .deleting = Field(metadata, "deletionTimestamp").is_string()};
  claim.bound =
      !claim.volume.empty() && (Annotation(object, "pv.kubernetes.io/bind-completed").is_string() ||
                                TextOf(Field(object, "status", "phase")) == "Bound");
  return claim;
}

Volume DecodeVolume(const json& object) {
  const json& spec = Field(object, "spec");
  Volume volume{.name = NameOf(object),
                .resource_version = ResourceVersionOf(object),
                .labels = LabelsOf(object),
                .storage_class = StorageClassOf(object),
                .volume_mode = VolumeModeOf(spec),
                .access_modes = TextsOf(Field(spec, "accessModes")),
                .size = QuantityOf(Field(spec, "capacity", "storage")),
                .node_affinity = NodeSelectorOf(Field(spec, "nodeAffinity", "required")),
                .available = TextOf(Field(object, "status", "phase")) == "Available" &&
                             !Field(object, "metadata", "deletionTimestamp").is_string()};
  if (const json& claim = Field(spec, "claimRef"); claim.is_object()) {
    volume.claim = TextOf(Field(claim, "namespace")) + "/" + TextOf(Field(claim, "name"));
    volume.claim_uid = TextOf(Field(claim, "uid"));
  }
  return volume;
}

StorageClass DecodeStorageClass(const json& object) {
  StorageClass storage_class{
      .name = NameOf(object),
      .provisioner = TextOf(Field(object, "provisioner")),
      .waits_for_first_consumer =
          TextOf(Field(object, "volumeBindingMode")) == "WaitForFirstConsumer"};
  NodeSelector topologies;
  for (const json& topology : ItemsOf(Field(object, "allowedTopologies"))) {
    NodeSelectorTerm& term = topologies.emplace_back();
    for (const json& label : ItemsOf(Field(topology, "matchLabelExpressions"))) {
      term.expressions.push_back(
          {.key = TextOf(Field(label, "key")), .values = TextsOf(Field(label, "values"))});
    }
  }
  if (!topologies.empty()) storage_class.allowed_topologies = std::move(topologies);
  return storage_class;
}

}  // namespace berth::kube
