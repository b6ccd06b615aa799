#include "scheduler/doctor/doctor.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <thread>

#include "bridge/protocol/identity.h"
#include "bridge/protocol/loan.h"
#include "scheduler/doctor/checks.h"

namespace berth {
namespace {

// The ids of this instance's jobs that have not ended, and whether an ended one still holds a node.
struct Remaining {
  std::vector<JobId> live;
  std::vector<std::uint32_t> lent;  // Users' own jobs with sandboxes inside, which are never ended.
  bool completing = false;
};

Remaining RemainingOf(const std::string& installation, const std::vector<Job>& jobs) {
  Remaining remaining;
  const OwnJobs own(installation);
  for (const Job& job : jobs) {
    if (!own.Include(job)) continue;
    const bool is_lent = IsLoan(own.MarkOf(job).value_or(JobMark()).key);
    if (!job.Ended())
      is_lent ? remaining.lent.push_back(job.id.value) : remaining.live.push_back(job.id);
    remaining.completing |= job.completing;
  }
  return remaining;
}

}  // namespace

int RunDoctor(const Config& config, kube::Client& client, slurm::Slurm& slurm,
              const DoctorOptions& options) {
  using enum doctor::Verdict;
  constexpr std::array kWords = {"ok", "warning", "FAILED", "unchecked"};
  const auto findings =
      doctor::Examine(config, doctor::Gather(config, client, slurm, options.user));
  for (const doctor::Finding& finding : findings) {
    fmt::print("{:<10}{:<16}{}\n", kWords.at(static_cast<std::size_t>(finding.verdict)),
               finding.check, finding.detail);
    if (!finding.fix.empty()) fmt::print("{:26}fix: {}\n", "", finding.fix);
  }
  const auto count = [&](doctor::Verdict verdict) {
    return std::count_if(findings.begin(), findings.end(),
                         [&](const auto& finding) { return finding.verdict == verdict; });
  };
  fmt::print("\n{} ok, {} with a warning, {} failed, {} unchecked\n", count(kOk), count(kWarning),
             count(kFailure), count(kUnchecked));
  return count(kFailure) + count(kUnchecked) + (options.strict ? count(kWarning) : 0) > 0 ? 1 : 0;
}

int RunVacate(const std::string& installation, slurm::Slurm& slurm, bool evict) {
  // Helm waits five minutes for a hook. Pods that were just deleted get a moment to end.
  const auto started = std::chrono::steady_clock::now();
  const Seconds patience(240);
  const Seconds moment(5);
  while (true) {
    const auto jobs = slurm.ListJobs();
    if (!jobs) {
      fmt::print(
          "cannot ask Slurm for Berth's placeholders: {}\nIf Slurm is gone for good, use "
          "helm uninstall --no-hooks.\n",
          jobs.error().message);
      return 1;
    }
    const Remaining remaining = RemainingOf(installation, **jobs);
    if (remaining.live.empty() && remaining.lent.empty() && !remaining.completing) break;
    const bool refusing = !evict && !remaining.live.empty();
    if (std::chrono::steady_clock::now() - started > (refusing ? moment : patience)) {
      fmt::print(
          "Berth still has placeholders in Slurm ({} not ended), which nobody else would end.\n"
          "Delete their pods, and whatever recreates them (kubectl berth queue -A lists "
          "them), then try again.\nTo leave them for the next installation of this name, use helm "
          "uninstall --no-hooks.\n",
          remaining.live.size());
      if (!remaining.lent.empty())
        fmt::print("Sandboxes also run inside jobs {}.\n", fmt::join(remaining.lent, ", "));
      return 1;
    }
    for (const JobId id : evict ? remaining.live : std::vector<JobId>()) {
      const auto cancelled = slurm.Cancel(id);
      fmt::print("job {}: {}\n", id.value, cancelled ? "cancelled" : cancelled.error().message);
    }
    std::this_thread::sleep_for(Seconds(1));
  }
  fmt::print("Berth has no placeholders in Slurm.\n");
  return 0;
}

}  // namespace berth
