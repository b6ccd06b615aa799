#include "bridge/slurm/description.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "bridge/slurm/slurm.h"

namespace berth::slurm {
namespace {

std::optional<std::uint16_t> SharedFlag(Sharing sharing) {
  switch (sharing) {
    case Sharing::kAnyone:
      // Not JOB_SHARED_OK: that is --oversubscribe, which lets Slurm hand out the same CPUs twice.
      return NO_VAL16;
    case Sharing::kNobody:
      return JOB_SHARED_NONE;
    case Sharing::kUser:
      return JOB_SHARED_USER;
    case Sharing::kMcs:
      return JOB_SHARED_MCS;
    case Sharing::kTopology:
      return versions::kSharedTopology;
  }
  return std::nullopt;
}

time_t UnixTimeOf(Time time) {
  return std::max(std::chrono::ceil<Seconds>(time.time_since_epoch()), Seconds(0)).count();
}

std::string TresPerNode(const JobRequest& request) {
  std::vector<std::string> entries;
  if (request.gpus > 0) {
    const std::string type = request.gpu_type.empty() ? "" : request.gpu_type + ":";
    entries.push_back(fmt::format("{}gpu:{}{}", versions::kGresPrefix, type, request.gpus));
  }
  for (const std::string& gres : request.other_gres)
    entries.push_back(versions::kGresPrefix + gres);
  return fmt::format("{}", fmt::join(entries, ","));
}

}  // namespace

Description::Description() { slurm_init_job_desc_msg(&message); }

Result<void> Description::Describe(const Submission& submission, std::string_view script) {
  const JobRequest& request = submission.request;
  const auto too_old = [](std::string_view what) {
    return Fail(fmt::format("{} needs Slurm 24.05 or later, and this is {}; remove the annotation",
                            what, BuiltFor()));
  };
  const auto shared = SharedFlag(request.sharing);
  if (!shared) return too_old("exclusive: topo");
  if (request.cpus >= NO_VAL16 || request.segment >= NO_VAL16) {
    return Fail(fmt::format("Slurm takes fewer than {} CPUs a node, or nodes a segment", NO_VAL16));
  }
  if (std::uint64_t{request.cpus} * request.max_nodes > INT32_MAX) {
    return Fail(fmt::format("Slurm takes at most {} CPUs in one job", INT32_MAX));
  }
  if (request.segment > 0 && !versions::SetSegment(message, request.segment)) {
    return too_old("segment");
  }

  message.name = Keep(request.name);
  message.user_id = request.user_id;
  message.group_id = request.group_id;
  message.comment = Keep(submission.comment);
  message.alloc_sid = submission.tag;
  message.partition = KeepUnlessEmpty(request.partition);
  message.account = KeepUnlessEmpty(request.account);
  message.qos = KeepUnlessEmpty(request.qos);
  message.reservation = KeepUnlessEmpty(request.reservation);
  message.wckey = KeepUnlessEmpty(request.wckey);
  message.features = KeepUnlessEmpty(request.constraints);
  message.prefer = KeepUnlessEmpty(request.prefer);
  message.licenses = KeepUnlessEmpty(request.licenses);
  message.req_nodes = KeepUnlessEmpty(request.required_nodes);
  message.work_dir = Keep(request.working_dir.empty() ? "/tmp" : request.working_dir);
  message.priority = request.priority.value_or(NO_VAL);
  if (request.nice != 0) message.nice = NICE_OFFSET + request.nice;
  message.begin_time = UnixTimeOf(request.not_before);
  message.dependency = KeepUnlessEmpty(request.dependency);
  // A job that Slurm cancelled for its dependency would be submitted again, and old releases then
  // let it start. An edit may add a dependency, but not this flag.
  message.bitflags |= NO_KILL_INV_DEP;
  message.time_limit = request.Minutes().value_or(NO_VAL);
  message.shared = *shared;
  message.requeue = 0;
  message.exc_nodes = KeepUnlessEmpty(submission.excluded);

  message.min_nodes = request.min_nodes;
  message.max_nodes = request.max_nodes;
  message.ntasks_per_node = 1;
  message.cpus_per_task = request.cpus;
  message.pn_min_cpus = request.cpus;
  message.min_cpus = request.cpus * request.min_nodes;
  message.bitflags |= JOB_CPUS_SET;
  if (request.external) message.bitflags |= versions::kExternalJob;
  message.pn_min_memory = request.memory_mib;
  message.tres_per_node = KeepUnlessEmpty(TresPerNode(request));

  for (const std::string& entry : submission.environment) environment_.push_back(Keep(entry));
  message.spank_job_env_size = environment_.size();
  environment_.push_back(nullptr);
  message.spank_job_env = environment_.data();
  if (submission.kind == PlaceholderKind::kBatch) {
    message.environment = message.spank_job_env;
    message.env_size = message.spank_job_env_size;
    message.script = Keep(script);
    message.std_in = message.std_out = message.std_err = Keep("/dev/null");
  }
  return {};
}

void Description::Describe(const Amendment& amendment) {
  using enum names::Setting;
  const JobRequest& request = amendment.submission.request;
  const auto has = [&](names::Setting setting) { return amendment.settings.contains(setting); };
  if (has(kJobName)) message.name = Keep(request.name);
  if (has(kPartition)) message.partition = Keep(request.partition);
  if (has(kAccount)) message.account = Keep(request.account);
  if (has(kQos)) message.qos = Keep(request.qos);
  if (has(kReservation)) message.reservation = Keep(request.reservation);
  if (has(kWckey)) message.wckey = Keep(request.wckey);
  if (has(kConstraints)) message.features = Keep(request.constraints);
  if (has(kPrefer)) message.prefer = Keep(request.prefer);
  if (has(kLicenses)) message.licenses = Keep(request.licenses);
  if (has(kRequiredNodes)) message.req_nodes = Keep(request.required_nodes);
  if (has(kPriority)) message.priority = request.priority.value_or(INFINITE);  // Releases it.
  // Under priority/basic a new nice value would release a held job, so it waits for the release.
  if ((has(kNice) || has(kPriority)) && request.priority != 0U)
    message.nice = NICE_OFFSET + request.nice;
  if (has(kBegin)) message.begin_time = std::max<time_t>(UnixTimeOf(request.not_before), 1);
  if (has(kTimeLimit)) message.time_limit = amendment.minutes;
  if (has(kDependency)) message.dependency = Keep(request.dependency);
  message.exc_nodes = Keep(amendment.submission.excluded);
}

char* Description::Keep(std::string_view text) { return strings_.emplace_back(text).data(); }

char* Description::KeepUnlessEmpty(std::string_view text) {
  return text.empty() ? nullptr : Keep(text);
}

}  // namespace berth::slurm
