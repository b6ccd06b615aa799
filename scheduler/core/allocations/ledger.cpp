#include "scheduler/core/allocations/ledger.h"

#include <algorithm>

namespace berth::core {
namespace {

// What a list shows as running may have ended by Berth's clock, if that is ahead of Slurm's.
constexpr Seconds kClockMargin{2};

}  // namespace

void Ledger::Follow(const Allocation& allocation) {
  // Only a pod's mark speaks of one with no record.
  if (allocation.Record().id.value == 0 || allocation.Namespace().empty()) return;
  // A loan is its user's own use.
  if (allocation.Rules().is_loan) return;
  for (const Job& job : allocation.Record().Components()) {
    jobs_[job.id] = {allocation.Namespace(), context_.NextTicket(),
                     allocation.IsDescribed() ? std::optional(job.submitted) : std::nullopt};
  }
}

void Ledger::AddWait(const Tenant& tenant, Time waits_since) {
  use_[tenant].waited += context_.Now() - std::max(waits_since, closed_at_);
}

void Ledger::Count(const Job& job, const std::string& ns, Time from, Time until) {
  const auto within = [&](Time begin, Time end) {
    return std::max(std::chrono::floor<Seconds>(std::min(end, until) - std::max(begin, from)),
                    Seconds(0));
  };
  // The start of a pending job, and the end of a running one, are only forecasts.
  const Time end = job.Ended() ? job.end.value_or(from) : until;
  const Time start = job.state == JobState::kPending ? until : job.start.value_or(end);
  if (end <= from) return;
  Use& use = use_[{ns, job.partition, job.account}];
  use.queued += within(job.submitted, start);
  const auto ran = static_cast<std::uint64_t>(within(start, end).count());
  use.seconds += {job.total.cpus * ran, job.total.memory_mib * ran, job.total.gpus * ran};
  if (job.state == JobState::kPreempted && end <= until) ++use.preemptions;
}

std::map<Tenant, Use> Ledger::Close() {
  const Time until = std::chrono::floor<Seconds>(slurm_.ListAskedAt()) - kClockMargin;
  // What came before this leader is its predecessor's to count.
  const Time from = std::exchange(jobs_counted_until_, until).value_or(until);
  std::erase_if(jobs_, [&](const auto& entry) {
    const auto& [id, followed] = entry;
    const Job* job = slurm_.Listed(id);
    if (job == nullptr) return followed.since < slurm_.ListTicket();
    if (followed.submitted.value_or(job->submitted) != job->submitted) return true;
    Count(*job, followed.ns, from, until);
    return job->Ended() && job->end <= until;
  });
  closed_at_ = context_.Now();
  return std::exchange(use_, {});
}

}  // namespace berth::core
