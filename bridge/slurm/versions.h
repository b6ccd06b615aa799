#pragma once

// libslurm, and every difference among its releases from 22.05 to 26.05.

#include <slurm/slurm.h>
#include <slurm/slurm_errno.h>
#include <slurm/slurm_version.h>

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#define BERTH_SLURM_FROM(year, month) (SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(year, month, 0))

// The library exports these, but not every release's header declares them.
extern "C" void slurm_xfree(void** pointer);
extern "C" std::int64_t slurm_bit_size(bitstr_t* bitmap);
extern "C" int slurm_bit_test(bitstr_t* bitmap, std::int64_t bit);
extern "C" void slurm_free_will_run_response_msg(void* response);
#if BERTH_SLURM_FROM(24, 5)
extern "C" const char* slurm_job_state_reason_string(job_state_reason reason);
#else
extern "C" const char* slurm_job_reason_string(job_state_reason reason);
#endif

namespace berth::slurm::versions {

inline std::string Text(const char* text) { return text == nullptr ? "" : text; }

inline constexpr const char* kGresPrefix = BERTH_SLURM_FROM(23, 11) ? "gres/" : "gres:";

#if BERTH_SLURM_FROM(23, 2)
inline std::optional<std::uint32_t> OwnerOf(const resource_allocation_response_msg_t& reply) {
  return reply.uid;
}
#else
// The reply does not say, but these releases keep the user_id that was sent.
inline std::optional<std::uint32_t> OwnerOf(const resource_allocation_response_msg_t&) {
  return std::nullopt;
}
#endif

#if BERTH_SLURM_FROM(23, 2)
inline void FreeJobs(job_info_msg_t* jobs) { slurm_free_job_info_msg(jobs); }
inline void FreeNodes(node_info_msg_t* nodes) { slurm_free_node_info_msg(nodes); }
#else
// These releases forget some fields, which would leak at every poll.
inline void Free(std::initializer_list<char**> fields) {
  for (char** field : fields) slurm_xfree(reinterpret_cast<void**>(field));
}
inline void FreeJobs(job_info_msg_t* jobs) {
  for (slurm_job_info_t& job : std::span(jobs->job_array, jobs->record_count)) {
    Free({&job.admin_comment, &job.cluster_features, &job.cronspec, &job.prefer,
          &job.system_comment});
  }
  slurm_free_job_info_msg(jobs);
}
inline void FreeNodes(node_info_msg_t* nodes) {
  for (node_info_t& node : std::span(nodes->node_array, nodes->record_count)) {
    Free({&node.bcast_address, &node.comment, &node.extra});
  }
  slurm_free_node_info_msg(nodes);
}
#endif

#if BERTH_SLURM_FROM(23, 11)
inline constexpr bool kRecordsFailedProlog = true;  // As the job's exit code.
inline std::string InstanceOf(const node_info_t& node) { return Text(node.instance_id); }
#else
inline constexpr bool kRecordsFailedProlog = false;
inline std::string InstanceOf(const node_info_t&) { return ""; }
#endif

#if BERTH_SLURM_FROM(24, 5)
inline constexpr auto kStoresJobComment = CONF_FLAG_SJC;
inline constexpr std::optional<std::uint16_t> kSharedTopology = JOB_SHARED_TOPO;
inline bool SetSegment(job_desc_msg_t& job, std::uint16_t size) {
  job.segment_size = size;
  return true;
}
inline std::string ReasonName(std::uint32_t reason) {
  return Text(slurm_job_state_reason_string(static_cast<job_state_reason>(reason)));
}
inline std::vector<std::string> EpilogsOf(const slurm_conf_t& conf) {
  return {conf.epilog, conf.epilog + conf.epilog_cnt};
}
inline bool HasProlog(const slurm_conf_t& conf) { return conf.prolog_cnt > 0; }
inline bool HasControllerProlog(const slurm_conf_t& conf) { return conf.prolog_slurmctld_cnt > 0; }
#else
inline constexpr auto kStoresJobComment = CTL_CONF_SJC;
inline constexpr std::optional<std::uint16_t> kSharedTopology;
inline bool SetSegment(job_desc_msg_t&, std::uint16_t) { return false; }
inline std::string ReasonName(std::uint32_t reason) {
  return Text(slurm_job_reason_string(static_cast<job_state_reason>(reason)));
}
inline std::vector<std::string> EpilogsOf(const slurm_conf_t& conf) {
  if (conf.epilog == nullptr) return {};
  return {conf.epilog};
}
inline bool HasProlog(const slurm_conf_t& conf) { return conf.prolog != nullptr; }
inline bool HasControllerProlog(const slurm_conf_t& conf) {
  return conf.prolog_slurmctld != nullptr;
}
#endif

// The flag has one value under two names, CR_MEMORY and SELECT_MEMORY.
inline constexpr std::uint16_t kCountsMemory = 0x10;

#if BERTH_SLURM_FROM(25, 5)
inline std::uint16_t EpilogTimeoutOf(const slurm_conf_t& conf) { return conf.epilog_timeout; }
#else
inline std::uint16_t EpilogTimeoutOf(const slurm_conf_t& conf) {
  return conf.prolog_epilog_timeout;
}
#endif

#if BERTH_SLURM_FROM(25, 11)
inline slurm_step_id_t WholeJob(std::uint32_t id) {
  slurm_step_id_t step{};
  step.job_id = id;
  step.step_het_comp = NO_VAL;
  step.step_id = NO_VAL;
  return step;
}
template <typename Message>
auto& IdIn(Message& message) {
  return message.step_id.job_id;
}
inline int CompleteJob(std::uint32_t id, std::uint32_t status) {
  slurm_step_id_t step = WholeJob(id);
  return slurm_complete_job(&step, status);
}
#else
template <typename Message>
auto& IdIn(Message& message) {
  return message.job_id;
}
inline int CompleteJob(std::uint32_t id, std::uint32_t status) {
  return slurm_complete_job(id, status);
}
#endif

// 25.05 has external nodes too, but no way to describe their GPUs.
#if BERTH_SLURM_FROM(25, 11)
inline constexpr std::uint64_t kExternalJob = EXTERNAL_JOB;
inline constexpr std::uint64_t kExternalNode = NODE_STATE_EXTERNAL;
inline std::string TopologyOf(const node_info_t& node) { return Text(node.topology_str); }
#else
inline constexpr std::uint64_t kExternalJob = 0;
inline constexpr std::uint64_t kExternalNode = 0;
inline std::string TopologyOf(const node_info_t&) { return ""; }
#endif
inline constexpr bool kHasExternalNodes = kExternalNode != 0;

#if BERTH_SLURM_FROM(26, 5)
inline slurm_step_id_t JobArgument(std::uint32_t id) { return WholeJob(id); }
inline void FreeConf(slurm_conf_t* conf) { slurm_free_conf(conf); }
#else
inline std::uint32_t JobArgument(std::uint32_t id) { return id; }
inline void FreeConf(slurm_conf_t* conf) { slurm_free_ctl_conf(conf); }
#endif

struct Feature {
  const char* name;
  const char* since;
  bool is_built;
};

// Those of the differences above that a user or an operator would notice.
inline constexpr Feature kFeatures[] = {
    {"finding a Node by its InstanceId", "23.11", BERTH_SLURM_FROM(23, 11)},
    {"telling a failed Prolog from a cancellation", "23.11", kRecordsFailedProlog},
    {"the annotations segment and exclusive: topo", "24.05", kSharedTopology.has_value()},
    {"reading EpilogTimeout", "25.05", BERTH_SLURM_FROM(25, 5)},
    {"nodes with no slurmd", "25.11", kHasExternalNodes}};

}  // namespace berth::slurm::versions
