#pragma once

#include <vector>

#include "bridge/model/node.h"
#include "bridge/model/pod.h"

// Kubernetes' selectors, tolerations and host ports.
namespace berth::placement {

bool Matches(const LabelSelector& selector, const StringMap& labels);
bool Matches(const NodeSelector& selector, const Node& node);

// Both the nodeSelector and the required node affinity.
bool Selects(const Pod& pod, const Node& node);

bool Tolerates(const Pod& pod, const Taint& taint);
// The first NoSchedule or NoExecute taint that the pod does not tolerate, or null.
const Taint* UntoleratedTaint(const Pod& pod, const Node& node);

bool PortsClash(const std::vector<HostPort>& some, const std::vector<HostPort>& others);

}  // namespace berth::placement
