#include "bridge/protocol/pending.h"

#include <algorithm>

namespace berth {
namespace {

constexpr bool kHelps = true;
constexpr bool kFutile = false;

constexpr std::string_view kBackfill =
    "It has no time limit. With a short one, Slurm could start it in a gap ahead of those jobs";
constexpr std::string_view kBeforeReservation =
    "It has no time limit, so it would run into any reservation, however far off. A limit that "
    "ends before the reservation begins would let it start";

struct KnownReason {
  std::string_view part;
  PendingMeaning meaning;
};

// The first row whose part stands anywhere in Slurm's reason counts.
constexpr KnownReason kKnownReasons[] = {
    {"Reserved for maintenance",
     {"Its nodes are reserved for maintenance at a time when it could still be running", kHelps,
      kBeforeReservation}},
    {"May be reserved",
     {"The nodes it could use are reserved, or kept for another job", kHelps, kBeforeReservation}},
    {"ReqNodeNotAvail", {"The nodes it could use are down, drained or reserved"}},
    {"Nodes required", {"The nodes it could use are down, drained or kept for other partitions"}},
    {"Resources", {"It is next in line, but the nodes it can use are busy"}},
    {"Priority", {"Jobs with a higher priority are ahead of it", kHelps, kBackfill}},
    {"None", {"Slurm has not yet considered it"}},
    {"BeginTime", {"Slurm has set a time before which it may not start"}},
    {"JobHeld", {"It is held, until someone runs `scontrol release` on it"}},
    {"Licenses", {"The licenses it asks for are in use"}},
    {"ReservationDeleted", {"Its reservation has been deleted", kFutile}},
    {"ReservationInvalid", {"It may not use its reservation", kFutile}},
    {"Reservation", {"Its reservation has not begun, or is full"}},
    {"NodeDown", {"A node it needs is down"}},
    {"BadConstraints",
     {"No node has what it asks for: check its constraints and requests", kFutile}},
    {"PartitionTimeLimit",
     {"Its time limit is above the partition's. A new pod with a shorter timeout could start",
      kFutile}},
    {"PartitionNodeLimit", {"It needs more nodes than the partition allows or has up"}},
    {"PartitionConfig", {"It asks for more than the partition's present nodes can give"}},
    {"Partition", {"Its partition is down or inactive"}},
    {"InvalidAccount", {"Its account is not valid for its user", kFutile}},
    {"AccountNotAllowed", {"Its partition does not take its account", kFutile}},
    {"InvalidQOS", {"Its QOS is not valid for its user", kFutile}},
    {"QOSNotAllowed", {"Its partition or account does not take its QOS", kFutile}},
    {"MaxWall",
     {"It could run for longer than its QOS or account allows. A new pod with a shorter timeout "
      "could start",
      kFutile}},
    {"MinutesPerJob",
     {"Its size times its time limit is more than one job may have. A new pod with a shorter "
      "timeout could start",
      kFutile}},
    {"PerJob",
     {"It asks for more than its QOS or account allows one job: lower its requests", kFutile}},
    {"PerNode",
     {"It asks for more than its QOS or account allows on one node: lower its requests", kFutile}},
    {"MaxMemPerLimit", {"It asks for more memory than Slurm allows: lower its request", kFutile}},
    {"QOSMin", {"It asks for less than its QOS requires: raise its requests", kFutile}},
    {"RunMin",
     {"With the time that running jobs have left, it would exceed a limit. A shorter timeout would "
      "help"}},
    {"Minutes",
     {"It would overdraw the budget of its account or QOS. It needs a shorter timeout, or the "
      "budget must be renewed"}},
    {"GrpWall",
     {"It would overdraw the time of its account or QOS. It needs a shorter timeout, or that time "
      "must be renewed"}},
    {"Jobs", {"Its user, account or QOS already has as many jobs as it may"}},
};

// Slurm gives these reasons whether or not the job alone is over the limit.
constexpr PendingMeaning kSharedLimit{
    "It would take its user, account or QOS over a limit. If the pod alone asks for more than that "
    "limit, it will never start; otherwise other jobs must end first. `sacctmgr show assoc` and "
    "`sacctmgr show qos` give the limits"};

}  // namespace

PendingMeaning MeaningOfPending(std::string_view slurm_reason) {
  for (const auto& [part, meaning] : kKnownReasons) {
    if (slurm_reason.find(part) != slurm_reason.npos) return meaning;
  }
  const bool is_limit = slurm_reason.starts_with("QOS") || slurm_reason.starts_with("Assoc") ||
                        slurm_reason.starts_with("Max");
  return is_limit ? kSharedLimit : PendingMeaning();
}

bool IsPassingRefusal(std::string_view words) {
  constexpr std::string_view kLimitsOnCounts[] = {"MaxSubmit", "GrpSubmit", "MaxJobCount"};
  return std::ranges::any_of(
      kLimitsOnCounts, [&](std::string_view limit) { return words.find(limit) != words.npos; });
}

}  // namespace berth
