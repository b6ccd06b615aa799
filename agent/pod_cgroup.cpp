#include "agent/pod_cgroup.h"

#include <fmt/core.h>

#include <fstream>

#include "bridge/model/number.h"

namespace berth::agent {
namespace {

// systemd keeps a-b.slice within a.slice.
std::filesystem::path FolderOf(const std::string& cgroup) {
  const std::filesystem::path path =
      std::filesystem::path("/" + cgroup).lexically_normal().relative_path();
  if (path.has_parent_path() || path.extension() != ".slice") return path;
  const std::string name = path.string();
  std::filesystem::path parents;
  for (std::size_t dash = name.find('-'); dash != name.npos; dash = name.find('-', dash + 1)) {
    parents /= name.substr(0, dash) + ".slice";
  }
  return parents / path;
}

}  // namespace

Result<void> RaisePodQuota(const std::filesystem::path& cgroup_root, const std::string& cgroup,
                           std::size_t cpus) {
  const bool is_v2 = std::ifstream(cgroup_root / "cgroup.controllers").is_open();
  const std::filesystem::path folder =
      (is_v2 ? cgroup_root : cgroup_root / "cpu") / FolderOf(cgroup);
  const std::filesystem::path file = folder / (is_v2 ? "cpu.max" : "cpu.cfs_quota_us");
  std::string quota;
  std::size_t period = 0;
  std::ifstream now(file);
  now >> quota;
  if (!is_v2) now = std::ifstream(folder / "cpu.cfs_period_us");
  if (!(now >> period)) return Fail(fmt::format("cannot read {}", file.string()));

  // With no quota, it is "max" or -1.
  const std::size_t wanted = cpus * period;
  if (ParseNumber<std::size_t>(quota).value_or(wanted) >= wanted) return {};
  if (std::ofstream(file) << (is_v2 ? fmt::format("{} {}", wanted, period) : std::to_string(wanted))
                          << std::flush)
    return {};
  return Fail(fmt::format("cannot write {}", file.string()));
}

}  // namespace berth::agent
