#pragma once

#include <string>

#include "bridge/model/portion.h"

namespace berth::core {

std::string Describe(const NodeGrant& amounts);
std::string Describe(Portion portion);

}  // namespace berth::core
