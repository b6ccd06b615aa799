#include "agent/pinner.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "agent/pod_cgroup.h"
#include "bridge/log/log.h"
#include "bridge/model/annotations.h"

namespace berth::agent {
namespace {

// The kernel takes no less.
constexpr std::int64_t kLeastQuotaMicroseconds = 1000;

}  // namespace

// A manifest cannot name the uid that its pod will get, so a copied or a written mark has another.
std::optional<Pinning> Pinner::PinningOf(const Sandbox& sandbox) const {
  const auto& scope = options_.namespaces;
  if (!scope.empty() && std::ranges::count(scope, sandbox.ns) == 0) return std::nullopt;
  const auto mark = ReadPodMark(
      {.uid = {sandbox.uid}, .annotations = {{std::string(names::kPlaceholder), sandbox.mark}}});
  const bool is_ours =
      mark && !mark->pod.value.empty() && mark->installation.starts_with(options_.instance + ".");
  return is_ours ? mark->pinning : std::nullopt;
}

bool Pinner::MakeRoomToBurst(const Sandbox& sandbox, std::size_t cpus) const {
  if (sandbox.cgroup.empty()) return true;
  const Result<void> raised = RaisePodQuota(options_.cgroup_root, sandbox.cgroup, cpus);
  if (!raised)
    Log(LogLevel::kWarning, "the pod keeps its quota",
        {{"uid", sandbox.uid}, {"error", raised.error()}});
  return raised.has_value();
}

std::optional<CpuSettings> Pinner::Pin(const Sandbox& sandbox,
                                       const RuntimeContainer& container) const {
  const std::optional<Pinning> pinning = PinningOf(sandbox);
  if (!pinning || container.has_stopped) return std::nullopt;
  const std::set<std::uint32_t> cpus = CpusOf(*pinning, topology_);
  CpuSettings settings{container.id, fmt::format("{}", fmt::join(cpus, ","))};

  const auto burst = pinning->bursts.find(container.name);
  if (!options_.lets_pods_burst || burst == pinning->bursts.end() ||
      !MakeRoomToBurst(sandbox, cpus.size()))
    return settings;
  // The quota is raised and never removed, so that it still holds should the cores be undone.
  std::int64_t millicpus = std::ssize(cpus) * Portion::kMillicpusInCpu;
  if (burst->second > 0) millicpus = std::min(millicpus, burst->second);
  settings.quota_microseconds = std::max(
      millicpus * kQuotaPeriodMicroseconds / Portion::kMillicpusInCpu, kLeastQuotaMicroseconds);
  return settings;
}

}  // namespace berth::agent
