#pragma once

#include <map>

#include "scheduler/core/allocations/allocation.h"

namespace berth::core {

// Adds up what each tenant uses, from one count to the next. A job is counted by the times and
// amounts in Slurm's own record of it, so that the sums are those of sacct.
class Ledger {
 public:
  Ledger(Context& context, const SlurmView& slurm) : context_(context), slurm_(slurm) {}

  // Berth may be done with a job before it has been counted, or even listed.
  void Follow(const Allocation& allocation);
  // The pod has waited until now. Only what is new since the last count is added.
  void AddWait(const Tenant& tenant, Time waits_since);
  // For what holds only at the moment of the count.
  Use& Of(const Tenant& tenant) { return use_[tenant]; }

  // Counts the jobs of the last list, and starts afresh.
  std::map<Tenant, Use> Close();

 private:
  struct Followed {
    std::string ns;
    Ticket since = 0;
    std::optional<Time> submitted;  // Tells it from a later job with its id.
  };

  void Count(const Job& job, const std::string& ns, Time from, Time until);

  Context& context_;
  const SlurmView& slurm_;
  std::map<JobId, Followed> jobs_;
  std::optional<Time> jobs_counted_until_;
  Time closed_at_;
  std::map<Tenant, Use> use_;
};

}  // namespace berth::core
