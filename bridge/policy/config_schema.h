#pragma once

#include "bridge/policy/config_fields.h"

namespace berth {

// Every key of the configuration, bound to `config`.
fields::Codec DescribeConfig(Config& config);

}  // namespace berth
