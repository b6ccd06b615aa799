#pragma once

#include "scheduler/core/workloads/owner_pauses.h"
#include "scheduler/core/workloads/rejections.h"
#include "scheduler/core/workloads/shared_reads.h"
#include "scheduler/core/workloads/submission_line.h"
#include "scheduler/core/workloads/unknown_users.h"

namespace berth::core {

// What workloads share on their way to Slurm, so that many cost it little more than one.
struct Commons {
  Commons(Context& context, const SlurmView& slurm)
      : line(context, slurm),
        rejections(context),
        pauses(context),
        unknown_users(context),
        owners(context),
        names(context) {}

  void ForgetUnused() {
    rejections.ForgetUnused();
    pauses.ForgetUnused();
    unknown_users.ForgetUnused();
    owners.ForgetUnused();
    names.ForgetUnused();
  }

  SubmissionLine line;
  Rejections rejections;
  OwnerPauses pauses;
  UnknownUsers unknown_users;
  SharedReads<ReadOwner, OwnerName, ApiResult<Owner>> owners;
  SharedReads<LookUpName, PosixName, std::optional<PosixIds>> names;
};

}  // namespace berth::core
