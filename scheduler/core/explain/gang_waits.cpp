#include "scheduler/core/explain/gang_waits.h"

#include <fmt/format.h>

#include "scheduler/core/explain/explainer.h"

namespace berth::core::explain {

Reason InvalidMember(const Pod& pod, const std::string& why) {
  return {Cause::kInvalidGang, fmt::format("Gang member {}: {}", pod.name, why)};
}

Reason MembersDiffer(const Pod& pod, const Pod& first, const std::string& how) {
  return {Cause::kInvalidGang, fmt::format("Pod {} cannot share one Slurm job with pod {}: {}. "
                                           "Give every member of the gang the same value",
                                           pod.name, first.name, how)};
}

Reason MembersAreBeingEdited(const std::string& how, JobId job, Time deadline) {
  return {
      Cause::kInvalidGang,
      fmt::format("Members that were alike now differ: in one, {}. Unless the others are edited "
                  "too by {}, the gang gets a new job, and loses the place of job {}",
                  how, FormatTime(deadline), job.value)};
}

Reason GangCannotBeWhole(const std::string& gang, std::size_t existing, std::uint32_t size,
                         const std::string& obstacle) {
  const std::string brief = fmt::format("The gang of {} cannot become whole. {}", gang, obstacle);
  return {.cause = Cause::kInvalidGang,
          .message = fmt::format("The gang of {} has {} of {} pods, and cannot become whole. {}",
                                 gang, existing, size, obstacle),
          .topic = brief,
          .brief = brief};
}

Reason GangIncomplete(const std::string& gang, std::size_t existing, std::uint32_t size) {
  const std::string brief =
      fmt::format("Waiting for the rest of the gang of {}, which needs {} pods", gang, size);
  return {.cause = Cause::kGangIncomplete,
          .message = fmt::format("Waiting for the rest of the gang of {}: {} of {} pods exist. "
                                 "Nothing is held in Slurm until all do",
                                 gang, existing, size),
          .topic = size > kMostPodsToldCounts ? brief : "",
          .brief = brief};
}

Reason SeatIsBeingLeft(JobId job) {
  return {Cause::kSeatTaken,
          fmt::format("Waiting for another member of the gang to leave its node in Slurm job {}",
                      job.value)};
}

Reason JobHasTooFewSeats(JobId job) {
  return {
      Cause::kSeatTaken,
      fmt::format("Waiting for Slurm job {} to end: it has too few seats for the gang", job.value)};
}

Reason CannotJoin(const Pod& pod, JobId job, const std::string& why) {
  return {Cause::kInvalidGang,
          fmt::format("Pod {} cannot join its gang in Slurm job {}: {}", pod.name, job.value, why)};
}

Reason SeatUnusable(const Pod& pod, JobId job, const std::string& why, std::optional<Time> deadline,
                    bool would_go_apart) {
  const std::string outlook =
      !deadline
          ? "Too few nodes suit it for a new job, so it waits for this one"
          : fmt::format("Unless that changes by {}, Berth {}", FormatTime(*deadline),
                        would_go_apart
                            ? "gives it a job of its own"
                            : "deletes the other members and starts the gang anew in another job");
  return {Cause::kSeatTaken, fmt::format("Pod {} cannot join its gang in Slurm job {}: {}. {}",
                                         pod.name, job.value, why, outlook)};
}

}  // namespace berth::core::explain
