#pragma once

#include "scheduler/core/allocations/sweep.h"
#include "scheduler/core/ordering/directory.h"
#include "scheduler/core/ordering/owner_pauses.h"
#include "scheduler/core/ordering/rejections.h"
#include "scheduler/core/ordering/submission_line.h"
#include "scheduler/core/ordering/unknown_users.h"
#include "scheduler/core/pods/pod_table.h"
#include "scheduler/core/pods/services.h"

namespace berth::core {

// What all workloads share on their way to Slurm, so that many cost it little more than one.
struct SharedOrdering {
  void ForgetUnused() {
    rejections.ForgetUnused();
    pauses.ForgetUnused();
    unknown_users.ForgetUnused();
    owners.ForgetUnused();
    directory.ForgetUnused();
  }

  const Dependencies& deps;
  PodTable& pods;
  const Sweep& sweep;
  SubmissionLine line{deps.context, deps.slurm};
  Rejections rejections{deps.context};
  OwnerPauses pauses{deps.context};
  UnknownUsers unknown_users{deps.context};
  SharedReads<ReadOwner, OwnerName, ApiResult<Owner>> owners{deps.context};
  Directory directory{deps.context};
  Services services{deps.context};
};

}  // namespace berth::core
