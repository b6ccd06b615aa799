#include "bridge/slurm/max_wall.h"

#include <slurm/slurmdb.h>

#include <span>

namespace berth::slurm {
namespace {

bool IsLimit(std::uint32_t minutes) { return minutes != INFINITE && minutes != NO_VAL; }

// The partition's comes first, unless the job's has the flag OverPartQOS.
std::uint32_t MaxWallOfQos(const assoc_mgr_info_msg_t& info, const std::string& jobs,
                           const std::string& partitions) {
  std::uint32_t minutes = INFINITE;
  const auto all = ItemsIn<slurmdb_qos_rec_t>(info.qos_list);
  for (const std::string* name : {&partitions, &jobs}) {
    for (const slurmdb_qos_rec_t* qos : all) {
      if (versions::Text(qos->name) != *name || !IsLimit(qos->max_wall_pj)) continue;
      if (!IsLimit(minutes) || (qos->flags & QOS_FLAG_OVER_PART_QOS) != 0)
        minutes = qos->max_wall_pj;
    }
  }
  return minutes;
}

std::uint32_t MaxWallOfAssociation(const assoc_mgr_info_msg_t& info, const Job& job) {
  std::uint32_t minutes = INFINITE;
  for (const slurmdb_assoc_rec_t* it : ItemsIn<slurmdb_assoc_rec_t>(info.assoc_list)) {
    if (it->user == nullptr || it->uid != job.user_id) continue;
    if (versions::Text(it->partition) == job.partition) return it->max_wall_pj;
    if (versions::Text(it->partition).empty()) minutes = it->max_wall_pj;
  }
  return minutes;
}

}  // namespace

SlurmResult<std::uint32_t> ReadMaxWall(const Job& job, const partition_info_msg_t& partitions) {
  if (job.account.empty()) return INFINITE;
  std::string account = job.account;
  assoc_mgr_info_request_msg_t request{
      .acct_list = slurm_list_create(nullptr),
      .flags = ASSOC_MGR_INFO_FLAG_ASSOC | ASSOC_MGR_INFO_FLAG_QOS};
  slurm_list_append(request.acct_list, account.data());
  assoc_mgr_info_msg_t* loaded = nullptr;
  const int error = ErrorOf(slurm_load_assoc_mgr_info(&request, &loaded));
  slurm_list_destroy(request.acct_list);
  if (loaded == nullptr) return Failure(error != 0 ? error : SLURM_UNEXPECTED_MSG_ERROR);
  const Owned<assoc_mgr_info_msg_t> owned(loaded, slurm_free_assoc_mgr_info_msg);

  std::string partitions_qos;
  for (const partition_info_t& it :
       std::span(partitions.partition_array, partitions.record_count)) {
    if (versions::Text(it.name) == job.partition) partitions_qos = versions::Text(it.qos_char);
  }
  const std::uint32_t of_qos = MaxWallOfQos(*loaded, job.qos, partitions_qos);
  return IsLimit(of_qos) ? of_qos : MaxWallOfAssociation(*loaded, job);
}

}  // namespace berth::slurm
