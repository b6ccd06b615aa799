#pragma once

#include <string_view>

namespace berth {

// What one of Slurm's reasons for a pending job means for its pod.
struct PendingMeaning {
  std::string_view words;  // A sentence or two. Empty for a reason that Berth does not know.
  bool waiting_helps = true;
  // What a time limit would do for a pod that has none, if anything.
  std::string_view with_time_limit;
};

PendingMeaning MeaningOfPending(std::string_view slurm_reason);

// Whether Slurm refuses a job in these words only for as long as other jobs are there.
bool IsPassingRefusal(std::string_view words);

}  // namespace berth
