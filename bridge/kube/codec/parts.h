#pragma once

#include <cstdint>
#include <nlohmann/json_fwd.hpp>
#include <optional>

#include "bridge/model/pod.h"
#include "bridge/model/quantity.h"
#include "bridge/model/selector.h"

// Decoders for the pieces that several kinds of object share.
namespace berth::kube {

Quantity QuantityOf(const nlohmann::json& value);
Resources ResourcesOf(const nlohmann::json& list);
std::uint64_t ResourceVersionOf(const nlohmann::json& object);
std::optional<LabelSelector> LabelSelectorOf(const nlohmann::json& selector);
std::optional<NodeSelector> NodeSelectorOf(const nlohmann::json& selector);

// Of a container, or of a pod's spec.
Resources DeclaredRequests(const nlohmann::json& owner);
bool IsSidecar(const nlohmann::json& init_container);
void DecodeNodeFeatures(const nlohmann::json& spec, Pod& pod);
void DecodeRunsAs(const nlohmann::json& spec, Pod& pod);
void DecodeLimits(const nlohmann::json& spec, const nlohmann::json& status, Pod& pod);
void DecodeDevices(const nlohmann::json& spec, const nlohmann::json& status, Pod& pod);

}  // namespace berth::kube
