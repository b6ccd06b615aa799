#pragma once

#include <span>
#include <string>
#include <string_view>

#include "bridge/model/job.h"
#include "bridge/model/slurm_cluster.h"
#include "bridge/model/slurm_result.h"

// Slurm gives most of its causes only in English. Nothing else in Berth decides by those words.
namespace berth::slurm {

// What one of Slurm's reasons for a pending job means for its pod.
struct PendingMeaning {
  std::string_view words;  // A sentence or two. Empty for a reason that Berth does not know.
  bool waiting_helps = true;
  // What a time limit would do for a pod that has none, if anything.
  std::string_view with_time_limit;
};

PendingMeaning MeaningOfPending(std::string_view slurm_reason);

// Sets the job's hindrance. Slurm says only PartitionConfig of an account or a QOS that the
// partition bars, so that reason is replaced by the one that names the cause.
void Interpret(Job& job, std::span<const SlurmPartition> partitions);

SlurmError Refusal(std::string words);

}  // namespace berth::slurm
