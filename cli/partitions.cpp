#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "cli/commands.h"

namespace berth::cli {
namespace {

// As sinfo writes it.
std::string FormatLimit(std::optional<std::uint32_t> minutes) {
  if (!minutes) return "none";
  constexpr std::uint32_t kMinutesInDay = 24 * 60;
  const std::uint32_t days = *minutes / kMinutesInDay;
  const std::uint32_t hours = *minutes % kMinutesInDay / 60;
  return days > 0 ? fmt::format("{}-{:02}:{:02}:00", days, hours, *minutes % 60)
                  : fmt::format("{}:{:02}:00", hours, *minutes % 60);
}

Cells PartitionRow(const PartitionRoom& room, bool is_default) {
  Cells amounts(3);
  if (room.free && room.total) {
    amounts = {fmt::format("{}/{}", room.free->cpus, room.total->cpus),
               FormatMemory(room.free->memory_mib) + "/" + FormatMemory(room.total->memory_mib),
               fmt::format("{}/{}", room.free->gpus, room.total->gpus)};
  }
  return {room.name + (is_default ? "*" : ""),
          room.up ? "up" : "down",
          amounts[0],
          amounts[1],
          amounts[2],
          room.waiting_pods ? std::to_string(*room.waiting_pods) : "",
          FormatLimit(room.default_minutes),
          FormatLimit(room.max_minutes)};
}

}  // namespace

Result<int> Partitions(const Session& session, const ReportFlags& flags) {
  const auto installation = ChooseInstallation(session.installations, "");
  if (!installation) return Fail(installation.error());
  if (session.installations.empty()) return Fail(std::string(kStatusUnread));
  const std::optional<PartitionsOverview>& overview = installation->partitions;
  if (!overview)
    return Fail("this scheduler does not publish its partitions: upgrade Berth, or use sinfo");
  if (overview->is_private)
    return Fail("Slurm's PrivateData hides the partitions: ask an operator, who can use sinfo");
  if (flags.json) {
    nlohmann::json items = nlohmann::json::array();
    for (const PartitionRoom& room : overview->items) {
      items.push_back(berth::ToJson(room));
      items.back()["default"] = room.name == installation->default_partition;
    }
    PrintJson({{"items", items}});
    return 0;
  }
  std::vector<Cells> rows;
  bool any_hidden = false;
  for (const PartitionRoom& room : overview->items) {
    rows.push_back(PartitionRow(room, room.name == installation->default_partition));
    any_hidden = any_hidden || !room.total || !room.waiting_pods;
  }
  PrintTable({"PARTITION", "STATE", "CPUS(FREE/ALL)", "MEMORY(FREE/ALL)", "GPUS(FREE/ALL)",
              "WAITING-PODS", "DEFAULT-TIME", "MAX-TIME"},
             rows);
  if (any_hidden) Say("Slurm's PrivateData hides the figures that show as -");
  return 0;
}

}  // namespace berth::cli
