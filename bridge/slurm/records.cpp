#include "bridge/slurm/records.h"

#include <algorithm>
#include <cstring>
#include <map>
#include <span>
#include <sstream>

#include "bridge/model/hostlist.h"
#include "bridge/slurm/messages.h"
#include "bridge/slurm/preemption.h"
#include "bridge/slurm/tres.h"

namespace berth::slurm {
namespace {

using versions::Text;

std::optional<Time> TimeIfSet(time_t seconds) {
  if (seconds == 0) return std::nullopt;
  return Time(Seconds(seconds));
}

std::optional<std::uint32_t> MinutesIfSet(std::uint32_t minutes) {
  if (minutes == NO_VAL || minutes == INFINITE) return std::nullopt;
  return minutes;
}

bool Mentions(const char* options, const char* word) {
  return options != nullptr && strcasestr(options, word) != nullptr;
}

// Sorted. ALL stands for no list.
std::vector<std::string> NamesIn(const char* list) {
  std::vector<std::string> names;
  std::istringstream stream(Text(list));
  for (std::string name; std::getline(stream, name, ',');) {
    if (strcasecmp(name.c_str(), "ALL") == 0) return {};
    names.push_back(name);
  }
  std::ranges::sort(names);
  return names;
}

PartitionAccess AccessTo(const partition_info_t& partition) {
  return {NamesIn(partition.allow_accounts), NamesIn(partition.deny_accounts),
          NamesIn(partition.allow_qos), NamesIn(partition.deny_qos),
          NamesIn(partition.allow_groups)};
}

JobState StateOf(std::uint32_t state) {
  switch (state & JOB_STATE_BASE) {
    case JOB_PENDING:
      return JobState::kPending;
    case JOB_RUNNING:
      return JobState::kRunning;
    case JOB_SUSPENDED:
      return JobState::kSuspended;
    case JOB_COMPLETE:
      return JobState::kCompleted;
    case JOB_CANCELLED:
      return JobState::kCancelled;
    case JOB_PREEMPTED:
      return JobState::kPreempted;
    case JOB_TIMEOUT:
    case JOB_DEADLINE:
      return JobState::kTimedOut;
    case JOB_NODE_FAIL:
    case JOB_BOOT_FAIL:
      return JobState::kNodeFailed;
    default:
      return JobState::kFailed;
  }
}

// A cancellation gives no exit code to a job that has run nothing.
SlurmFault FaultIn(const slurm_job_info_t& record, const Job& job) {
  if (job.state != JobState::kCancelled) return SlurmFault::kNone;
  if (record.state_reason == WAIT_DEP_INVALID) return SlurmFault::kDependency;
  if (record.exit_code == 0 || record.exit_code == NO_VAL) return SlurmFault::kNone;
  return job.HasHadNodes() ? SlurmFault::kFailedStart : SlurmFault::kPartitionGone;
}

// A PrologSlurmctld, the launch of the extern step, and in old releases the Prolog, each fail with
// no trace in the job.
bool HidesFailedStarts(const slurm_conf_t& conf) {
  const bool runs_prolog =
      versions::HasProlog(conf) && (conf.prolog_flags & PROLOG_FLAG_ALLOC) != 0;
  return versions::HasControllerProlog(conf) || (conf.prolog_flags & PROLOG_FLAG_CONTAIN) != 0 ||
         (runs_prolog && !versions::kRecordsFailedProlog);
}

Tres TotalIn(const slurm_job_info_t& record) {
  Tres total = AmountsInTres(Text(record.tres_alloc_str));
  // gres_total is there even when accounting does not track GPUs.
  total.gpus = std::max<std::uint64_t>(total.gpus, GpusInGres(Text(record.gres_total)));
  return total;
}

std::uint32_t GpusPerNode(const slurm_job_info_t& record, const Tres& total) {
  if (total.gpus == 0) return GpusInRequest(Text(record.tres_per_node));
  const std::uint32_t nodes = std::max(record.num_nodes, 1U);
  return (total.gpus + nodes - 1) / nodes;
}

std::uint64_t MemoryPerNode(std::uint64_t field, std::uint32_t cpus) {
  if (field == NO_VAL64) return 0;
  return (field & MEM_PER_CPU) != 0 ? (field & ~MEM_PER_CPU) * cpus : field;
}

NodeGrant GrantIn(const slurm_job_info_t& record, const Tres& total) {
  std::uint32_t cpus = record.num_cpus / std::max(record.num_nodes, 1U);
  // Nodes may have unequal shares, and only the minimum that was asked for is sure on each.
  if (record.num_nodes > 1 && record.pn_min_cpus > 0) {
    cpus = std::min<std::uint32_t>(cpus, record.pn_min_cpus);
  }
  return {cpus, MemoryPerNode(record.pn_min_memory, cpus), GpusPerNode(record, total)};
}

// No call tells a job's cores in every release. In all of them, they are the first member of this
// opaque record.
std::vector<bool> CoresIn(const slurm_job_info_t& record) {
  if (record.job_resrcs == nullptr) return {};
  bitstr_t* bitmap = *reinterpret_cast<bitstr_t**>(record.job_resrcs);
  std::vector<bool> cores(bitmap == nullptr ? 0 : slurm_bit_size(bitmap));
  for (std::int64_t core = 0; core < std::ssize(cores); ++core)
    cores[core] = slurm_bit_test(bitmap, core) != 0;
  return cores;
}

// Slurm's configuration and its partitions have the same fields for these.
template <typename Record>
void OverrideDefaults(const Record& record, JobDefaults& defaults) {
  const std::uint64_t memory = record.def_mem_per_cpu;
  if (memory != 0 && memory < NO_VAL64) {
    const bool per_cpu = (memory & MEM_PER_CPU) != 0;
    defaults.mib_per_cpu = per_cpu ? memory & ~MEM_PER_CPU : 0;
    defaults.mib_per_node = per_cpu ? 0 : memory;
  }
  if (record.job_defaults_list == nullptr) return;
  auto* iterator = slurm_list_iterator_create(record.job_defaults_list);
  while (const auto* it = static_cast<const job_defaults_t*>(slurm_list_next(iterator))) {
    if (it->type == JOB_DEF_CPU_PER_GPU) defaults.cpus_per_gpu = it->value;
    if (it->type == JOB_DEF_MEM_PER_GPU) defaults.mib_per_gpu = it->value;
  }
  slurm_list_iterator_destroy(iterator);
}

bool GivesWholeNodes(const slurm_conf_t& conf, const partition_info_t& partition) {
  return partition.max_share == 0 ||
         (Mentions(conf.select_type, "linear") && (partition.max_share & SHARED_FORCE) == 0);
}

}  // namespace

std::vector<std::string> NodesIn(const char* host_list) {
  auto nodes = ExpandHostList(Text(host_list));
  if (nodes) return std::move(*nodes);
  // "No nodes" would say that the job holds nothing. As one name, it shows in every message about
  // the job, and matches no Node.
  return {Text(host_list)};
}

NodeGrant DecodeGrant(const resource_allocation_response_msg_t& reply) {
  if (reply.node_cnt != 1 || reply.num_cpu_groups == 0 || reply.cpus_per_node == nullptr) return {};
  return {reply.cpus_per_node[0], MemoryPerNode(reply.pn_min_memory, reply.cpus_per_node[0])};
}

Job DecodeJob(const slurm_job_info_t& record) {
  const Tres total = TotalIn(record);
  Job job{
      .id = {versions::IdIn(record)},
      .state = StateOf(record.job_state),
      .completing = (record.job_state & JOB_COMPLETING) != 0,
      .kind = record.batch_flag != 0 ? PlaceholderKind::kBatch : PlaceholderKind::kAllocation,
      .user_id = record.user_id,
      .group_id = record.group_id,
      .node_count = record.num_nodes,
      .per_node = GrantIn(record, total),
      .total = total,
      .account = Text(record.account),
      .partition = Text(record.partition),
      .qos = Text(record.qos),
      .reservation = Text(record.resv_name),
      .comment = Text(record.comment),
      .admin_comment = Text(record.admin_comment),
      .remark = Tidy(Text(record.system_comment)),
      .tag = record.alloc_sid,
      .nodes = NodesIn(record.nodes),
      .submitted = Time(Seconds(record.submit_time)),
      .start = TimeIfSet(record.start_time),
      .has_time_limit = record.time_limit != INFINITE,
      .preempting = record.preempt_time != 0,
      .requeued = record.restart_cnt > 0,
      .shares_gpus = HasGpuShares(Text(record.gres_total)),
      .external = (record.bitflags & versions::kExternalJob) != 0,
      .leader = {record.het_job_id},
      .offset = record.het_job_id != 0 ? record.het_job_offset : 0,
  };
  if (record.gres_detail_cnt == job.nodes.size()) {
    for (const char* detail : std::span(record.gres_detail_str, record.gres_detail_cnt)) {
      job.gres.push_back(GresIn(Text(detail)));
    }
  }
  job.cores = CoresIn(record);
  // Once its Prolog has failed, a job runs on for a moment, with an exit code.
  job.starting = job.state == JobState::kRunning &&
                 ((record.job_state & JOB_CONFIGURING) != 0 || record.state_reason == WAIT_PROLOG ||
                  (record.exit_code != 0 && record.exit_code != NO_VAL));
  job.fault = FaultIn(record, job);
  if (record.state_desc != nullptr) {
    job.reason = record.state_desc;
  } else if (record.state_reason != WAIT_NO_REASON) {
    job.reason = versions::ReasonName(record.state_reason);
  }
  // With no time limit, Slurm reports an end a year away.
  if (job.Ended() || job.preempting || record.time_limit != INFINITE) {
    job.end = TimeIfSet(record.end_time);
  }
  return job;
}

SlurmNode DecodeNode(const node_info_t& record) {
  const auto has = [&](std::uint64_t flags) { return (record.node_state & flags) != 0; };
  const auto base = record.node_state & NODE_STATE_BASE;
  const bool asleep =
      has(NODE_STATE_POWERED_DOWN | NODE_STATE_POWERING_DOWN | NODE_STATE_POWERING_UP);
  SlurmNode node{
      .name = Text(record.name),
      .hostname = Text(record.node_hostname),
      .address = Text(record.node_addr),
      .comment = Text(record.comment),
      .instance_id = versions::InstanceOf(record),
      .cpus = record.cpus_efctv,
      .memory_mib = record.real_memory - std::min(record.mem_spec_limit, record.real_memory),
      .gpus = GpusInGres(Text(record.gres)),
      // A node line with no RealMemory gives 1.
      .counts_memory = record.real_memory > 1,
      .cloud = has(NODE_STATE_CLOUD),
      .asleep = asleep,
      .powered_down = has(NODE_STATE_POWERED_DOWN),
      .drained = has(NODE_STATE_DRAIN),
      .down = base == NODE_STATE_DOWN || base == NODE_STATE_FUTURE ||
              (has(NODE_STATE_NO_RESPOND) && !asleep),
      .invalid = has(NODE_STATE_INVALID_REG),
      .reason = Text(record.reason),
      .reason_since = Time(Seconds(record.reason_time)),
      .booted = Time(Seconds(record.boot_time)),
      .gres = GresIn(Text(record.gres)),
      .cores = std::uint32_t{record.sockets} * record.cores,
      .threads_per_core = record.threads,
      .external = has(versions::kExternalNode),
  };
  if (!node.external) return node;
  node.busy =
      base == NODE_STATE_ALLOCATED || base == NODE_STATE_MIXED || has(NODE_STATE_COMPLETING);
  std::istringstream features(Text(record.features));
  for (std::string feature; std::getline(features, feature, ',');) node.features.push_back(feature);
  std::ranges::sort(node.features);
  node.unresponsive = has(NODE_STATE_NO_RESPOND);
  node.topology = versions::TopologyOf(record);
  return node;
}

std::vector<SlurmNode> DecodeNodes(const node_info_msg_t& nodes,
                                   const partition_info_msg_t& partitions, bool counts_memory) {
  std::vector<SlurmNode> decoded;
  decoded.reserve(nodes.record_count);
  std::map<std::string, std::size_t> places;
  for (const node_info_t& record : std::span(nodes.node_array, nodes.record_count)) {
    if (record.name == nullptr) continue;
    places[record.name] = decoded.size();
    decoded.push_back(DecodeNode(record));
  }
  for (const partition_info_t& partition :
       std::span(partitions.partition_array, partitions.record_count)) {
    const bool counts_here =
        partition.cr_type == 0 ? counts_memory : (partition.cr_type & versions::kCountsMemory) != 0;
    for (const std::string& name : NodesIn(partition.nodes)) {
      // It has been deleted since the partitions were read.
      if (versions::kHasExternalNodes && !places.contains(name)) continue;
      const auto [place, hidden] = places.try_emplace(name, decoded.size());
      // 22.05 hides a powered-down cloud node, so that its size is unknown. Partitions name it.
      if (hidden)
        decoded.push_back({.name = name, .cloud = true, .asleep = true, .powered_down = true});
      SlurmNode& node = decoded[place->second];
      node.partitions.push_back(Text(partition.name));
      node.counts_memory = node.counts_memory && counts_here;
    }
  }
  std::ranges::sort(decoded, {}, &SlurmNode::name);
  return decoded;
}

std::vector<SlurmReservation> DecodeReservations(const reserve_info_msg_t& reservations) {
  std::vector<SlurmReservation> decoded;
  for (const reserve_info_t& record :
       std::span(reservations.reservation_array, reservations.record_count)) {
    // One of some cores leaves the rest of its nodes to other jobs.
    if (record.core_spec_cnt > 0 || record.node_list == nullptr) continue;
    decoded.push_back({Text(record.name), NodesIn(record.node_list),
                       Time(Seconds(record.start_time)), Time(Seconds(record.end_time)),
                       (record.flags & RESERVE_FLAG_MAINT) != 0});
    std::ranges::sort(decoded.back().nodes);
  }
  return decoded;
}

SlurmSettings DecodeSettings(const slurm_conf_t& conf, const partition_info_msg_t& partitions) {
  SlurmSettings settings{
      .version = Text(conf.version),
      .kill_wait = Seconds(conf.kill_wait),
      .slurm_user_id = conf.slurm_user_id,
      .auth_type = Text(conf.authtype),
      .epilogs = versions::EpilogsOf(conf),
      .has_prolog = versions::HasProlog(conf),
      .prolog_runs_at_allocation =
          (conf.prolog_flags & (PROLOG_FLAG_ALLOC | PROLOG_FLAG_NOHOLD)) == PROLOG_FLAG_ALLOC,
      .hides_failed_starts = HidesFailedStarts(conf),
      .has_accounting = Text(conf.accounting_storage_type).ends_with("slurmdbd"),
      .stores_job_comment = (conf.conf_flags & versions::kStoresJobComment) != 0,
      .job_submit_plugins = Text(conf.job_submit_plugins),
      .limits_rate = Mentions(conf.slurmctld_params, "rl_enable"),
      .takes_users_from_callers = Mentions(conf.authinfo, "use_client_ids"),
      .complete_wait = Seconds(conf.complete_wait),
      .plugin_folders = Text(conf.plugindir),
      .has_external_nodes = versions::kHasExternalNodes,
      .max_node_count = conf.max_node_cnt,
      .has_backfill = Mentions(conf.schedtype, "backfill"),
      .hides_jobs = (conf.private_data & PRIVATE_DATA_JOBS) != 0,
      .hides_nodes = (conf.private_data & PRIVATE_DATA_NODES) != 0,
      .hides_partitions = (conf.private_data & PRIVATE_DATA_PARTITIONS) != 0,
  };
  if (const auto timeout = versions::EpilogTimeoutOf(conf); timeout < NO_VAL16) {
    settings.epilog_timeout = Seconds(timeout);
  }
  for (const partition_info_t& partition :
       std::span(partitions.partition_array, partitions.record_count)) {
    settings.partitions.push_back({Text(partition.name), MinutesIfSet(partition.max_time),
                                   MinutesIfSet(partition.default_time),
                                   (partition.flags & PART_FLAG_HIDDEN) != 0,
                                   partition.state_up == PARTITION_UP, partition.priority_tier,
                                   SuspensionIn(conf, partition), AccessTo(partition)});
    SlurmPartition& added = settings.partitions.back();
    OverrideDefaults(conf, added.defaults);
    OverrideDefaults(partition, added.defaults);
    added.whole_nodes = GivesWholeNodes(conf, partition);
    if ((partition.flags & PART_FLAG_DEFAULT) != 0) {
      settings.default_partition = Text(partition.name);
    }
  }
  return settings;
}

bool StartsAtOnce(const slurm_conf_t& conf) {
  return (conf.prolog_flags & PROLOG_FLAG_ALLOC) == 0 && !versions::HasControllerProlog(conf) &&
         conf.resume_program == nullptr && conf.node_features_plugins == nullptr;
}

}  // namespace berth::slurm
