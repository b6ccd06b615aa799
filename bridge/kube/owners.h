#pragma once

#include <string>
#include <string_view>

#include "bridge/model/pod.h"

namespace berth::kube {

// Where the API server has the owner. Its resource is taken to be the usual plural of its kind.
std::string PathOfOwner(std::string_view ns, const OwnerReference& owner);

}  // namespace berth::kube
