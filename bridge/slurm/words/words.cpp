#include "bridge/slurm/words/words.h"

#include <algorithm>
#include <ranges>

namespace berth::slurm {
namespace {

using enum Hindrance::Kind;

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
    {"not in group permitted", {"Its partition does not take its user's groups", kFutile}},
    {"account not permitted", {"Its partition does not take its account", kFutile}},
    {"QOS not permitted", {"Its partition does not take its QOS", kFutile}},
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
    {"BeginTime", {"Its time to begin has not come"}},
    {"DependencyNever",
     {"A job that it depends on did not end as it requires. Edit or remove berth.slurm/dependency",
      kFutile}},
    {"Dependency", {"It waits for the jobs that it depends on"}},
    {"JobHeld", {"It is held, until someone runs `scontrol release` on it"}},
    {"Licenses", {"The licenses it asks for are in use"}},
    {"ReservationDeleted", {"Its reservation has been deleted", kFutile}},
    {"ReservationInvalid", {"It may not use its reservation", kFutile}},
    {"Reservation", {"Its reservation has not begun, or is full"}},
    {"NodeDown", {"A node it needs is down"}},
    {"BadConstraints",
     {"No node has what it asks for: check its constraints and requests", kFutile}},
    {"PartitionTimeLimit",
     {"Its time limit is above the partition's. With a shorter timeout it could start", kFutile}},
    {"PartitionNodeLimit", {"It needs more nodes than the partition allows or has up"}},
    {"PartitionConfig",
     {"Its partition, as it is now, cannot run it: it has too few such nodes, or bars the job"}},
    {"Partition", {"Its partition is down or inactive"}},
    {"InvalidAccount", {"Its account is not valid for its user", kFutile}},
    {"AccountNotAllowed", {"Its partition does not take its account", kFutile}},
    {"InvalidQOS", {"Its QOS is not valid for its user", kFutile}},
    {"QOSNotAllowed", {"Its partition or account does not take its QOS", kFutile}},
    {"MaxWall",
     {"It could run for longer than its QOS or account allows. With a shorter timeout it could "
      "start",
      kFutile}},
    {"MinutesPerJob",
     {"Its size times its time limit is more than one job may have. With a shorter timeout it "
      "could start",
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

struct KnownKind {
  std::string_view part;
  Hindrance::Kind kind;
};

// For reasons and for refusals. The first row that matches counts, so those come first whose words
// go on with the site's own names.
constexpr KnownKind kKnownKinds[] = {
    {"permitted to use this partition", kOther},
    {"ReqNodeNotAvail, Unavailable", kNodesDown},
    {"ReqNode", kNodesReserved},
    {"Nodes required", kBusyNodes},
    {"Resources", kBusyNodes},
    {"Priority", kOthersAhead},
    {"BadConstraints", kNoSuchNodes},
    {"Requested node configuration", kNoSuchNodes},
    {"MaxWall", kTooLong},
    {"PartitionTimeLimit", kTooLong},
    {"Requested time limit", kTooLong},
    {"Invalid account", kInvalidUserOrAccount},
    {"Invalid user", kInvalidUserOrAccount},
    {"Access/permission denied", kAccessDenied},
    {"node table is full", kNodeTableFull},
    {"Mem", kTooMuchMemory},
    {"Cpu", kTooManyCpus},
    {"CPU", kTooManyCpus},
    {"Billing", kTooManyCpus},
    {"PartitionConfig", kTooManyCpus},
};

bool HasAny(std::string_view words, std::initializer_list<std::string_view> parts) {
  return std::ranges::any_of(parts, [&](std::string_view it) { return words.find(it) != it.npos; });
}

Hindrance::Kind KindIn(std::string_view words) {
  for (const auto& [part, kind] : kKnownKinds) {
    if (HasAny(words, {part})) return kind;
  }
  return kOther;
}

bool Bars(const std::vector<std::string>& allowed, const std::vector<std::string>& denied,
          const std::string& name) {
  // Slurm heeds the second list only without the first.
  return allowed.empty() ? std::ranges::count(denied, name) > 0
                         : std::ranges::count(allowed, name) == 0;
}

// Empty unless each of the job's partitions bars it.
std::string_view NameOfBar(const Job& job, std::span<const SlurmPartition> partitions) {
  std::string_view bar;
  for (const auto name : std::views::split(job.partition, ',')) {
    const auto partition =
        std::ranges::find(partitions, std::string(name.begin(), name.end()), &SlurmPartition::name);
    if (partition == partitions.end()) return "";
    const PartitionAccess& access = partition->access;
    if (Bars(access.allow_qos, access.deny_qos, job.qos)) {
      bar = "QOSNotAllowed";
    } else if (Bars(access.allow_accounts, access.deny_accounts, job.account)) {
      bar = "AccountNotAllowed";
    } else {
      return "";
    }
  }
  return bar;
}

}  // namespace

PendingMeaning MeaningOfPending(std::string_view slurm_reason) {
  for (const auto& [part, meaning] : kKnownReasons) {
    if (slurm_reason.find(part) != slurm_reason.npos) return meaning;
  }
  const bool is_limit = slurm_reason.starts_with("QOS") || slurm_reason.starts_with("Assoc") ||
                        slurm_reason.starts_with("Max");
  return is_limit ? kSharedLimit : PendingMeaning();
}

void Interpret(Job& job, std::span<const SlurmPartition> partitions) {
  if (job.reason == "PartitionConfig") {
    if (const std::string_view bar = NameOfBar(job, partitions); !bar.empty()) job.reason = bar;
  }
  if (!job.reason.empty()) {
    job.hindrance = {.kind = KindIn(job.reason),
                     .passes = MeaningOfPending(job.reason).waiting_helps,
                     .is_shared_limit = HasAny(job.reason, {"Max", "Grp"}) &&
                                        !HasAny(job.reason, {"PerJob", "PerNode"})};
  }
  if (job.user_id != 0 && HasAny(job.remark, {"slurm_cred_create failure"})) {
    job.hindrance.kind = kUnknownUser;
  }
}

SlurmError Refusal(std::string words) {
  const Hindrance hindrance{KindIn(words),
                            HasAny(words, {"MaxSubmit", "GrpSubmit", "MaxJobCount"})};
  return {SlurmError::Kind::kRefused, std::move(words), hindrance};
}

}  // namespace berth::slurm
