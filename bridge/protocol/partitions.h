#pragma once

#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "bridge/model/job.h"

namespace berth {

// One partition, as the scheduler publishes it for `kubectl berth`.
struct PartitionRoom {
  std::string name;
  bool up = true;
  std::optional<std::uint32_t> default_minutes;
  std::optional<std::uint32_t> max_minutes;
  // These three are absent where Slurm's PrivateData hides what they are made from.
  std::optional<Tres> total;
  std::optional<Tres> free;
  std::optional<std::uint64_t> waiting_pods;
  bool operator==(const PartitionRoom&) const = default;
};

struct PartitionsOverview {
  bool is_private = false;  // PrivateData hides the partitions themselves.
  std::vector<PartitionRoom> items;
  bool operator==(const PartitionsOverview&) const = default;
};

nlohmann::json ToJson(const PartitionRoom& room);

// As JSON.
std::string FormatOverview(const PartitionsOverview& overview);
std::optional<PartitionsOverview> ReadOverview(std::string_view text);

}  // namespace berth
