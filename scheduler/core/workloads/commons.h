#pragma once

#include "scheduler/core/pools/pieces.h"
#include "scheduler/core/workloads/gang_rolls.h"
#include "scheduler/core/workloads/owner_pauses.h"
#include "scheduler/core/workloads/rejections.h"
#include "scheduler/core/workloads/services.h"
#include "scheduler/core/workloads/shared_reads.h"
#include "scheduler/core/workloads/submission_line.h"
#include "scheduler/core/workloads/unknown_users.h"

namespace berth::core {

// A waiting pod passes to another workload as soon as its own has been reconciled.
struct Move {
  PodUid pod;
  WorkloadKey to;
};

// What workloads share on their way to Slurm, so that many cost it little more than one.
struct Commons {
  explicit Commons(const Surrounds& around)
      : line(around.context, around.slurm),
        rejections(around.context),
        pauses(around.context),
        unknown_users(around.context),
        owners(around.context),
        names(around.context),
        pool_lines(around.context),
        pieces(around),
        services(around.context) {}

  void ForgetUnused() {
    rejections.ForgetUnused();
    pauses.ForgetUnused();
    unknown_users.ForgetUnused();
    owners.ForgetUnused();
    names.ForgetUnused();
    pool_lines.ForgetUnused();
  }

  SubmissionLine line;
  Rejections rejections;
  OwnerPauses pauses;
  UnknownUsers unknown_users;
  SharedReads<ReadOwner, OwnerName, ApiResult<Owner>> owners;
  SharedReads<LookUpName, PosixName, std::optional<PosixIds>> names;
  Lines pool_lines;
  Pieces pieces;
  Services services;
  GangRolls gangs;
  std::vector<Move> moves;
};

}  // namespace berth::core
