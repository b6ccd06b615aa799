#include "scheduler/core/explain/amounts.h"

#include <fmt/format.h>

#include "bridge/model/quantity.h"

namespace berth::core {

std::string Describe(const NodeGrant& amounts) {
  return fmt::format("{} CPUs, {} MiB and {} GPUs", amounts.cpus, amounts.memory_mib, amounts.gpus);
}

std::string Describe(Portion portion) {
  return fmt::format("{} of CPU and {} of memory", FormatQuantity({portion.millicpus}),
                     FormatQuantity(Quantity::Whole(portion.bytes)));
}

}  // namespace berth::core
