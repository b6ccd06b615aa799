#include "bridge/slurm/preemption.h"

#include <slurm/slurmdb.h>

#include <algorithm>

#include "bridge/slurm/call.h"

// The library exports these, but its headers do not declare them.
extern "C" int slurm_bit_test(bitstr_t* bits, std::int64_t bit);
extern "C" std::int64_t slurm_bit_size(bitstr_t* bits);

namespace berth::slurm {
namespace {

bool GangSchedules(const slurm_conf_t& conf) {
  return (conf.preempt_mode & PREEMPT_MODE_GANG) != 0;
}

bool PreemptsBy(const slurm_conf_t& conf, std::string_view plugin) {
  return versions::Text(conf.preempt_type).ends_with(plugin);
}

}  // namespace

Suspension SuspensionIn(const slurm_conf_t& conf, const partition_info_t& partition) {
  if (!GangSchedules(conf)) return Suspension::kNever;
  // Without FORCE, only jobs that ask to be oversubscribed are, and a placeholder never asks.
  const bool is_forced = (partition.max_share & SHARED_FORCE) != 0;
  if (is_forced && (partition.max_share & ~SHARED_FORCE) > 1) return Suspension::kTimeSliced;
  const std::uint16_t mode =
      partition.preempt_mode == NO_VAL16 ? conf.preempt_mode : partition.preempt_mode;
  return PreemptsBy(conf, "partition_prio") && (mode & PREEMPT_MODE_SUSPEND) != 0
             ? Suspension::kForHigherTier
             : Suspension::kNever;
}

bool MaySuspendByQos(const slurm_conf_t& conf) {
  return GangSchedules(conf) && PreemptsBy(conf, "qos");
}

std::vector<std::string> SuspendableQos(const slurm_conf_t& conf,
                                        const assoc_mgr_info_msg_t& info) {
  const std::vector<const slurmdb_qos_rec_t*> all = ItemsIn<slurmdb_qos_rec_t>(info.qos_list);
  std::vector<std::string> names;
  for (const slurmdb_qos_rec_t* qos : all) {
    const auto preempts_it = [&](const slurmdb_qos_rec_t* other) {
      bitstr_t* const victims = other->preempt_bitstr;
      return victims && qos->id < slurm_bit_size(victims) && slurm_bit_test(victims, qos->id) != 0;
    };
    // WITHIN alone says who preempts, and is taken to leave the manner to the cluster.
    const std::uint16_t own = qos->preempt_mode & ~PREEMPT_MODE_WITHIN;
    const bool suspends = ((own != 0 ? own : conf.preempt_mode) & PREEMPT_MODE_SUSPEND) != 0;
    const bool within = ((qos->preempt_mode | conf.preempt_mode) & PREEMPT_MODE_WITHIN) != 0;
    if (suspends && (within || std::ranges::any_of(all, preempts_it))) {
      names.push_back(versions::Text(qos->name));
    }
  }
  std::ranges::sort(names);
  return names;
}

}  // namespace berth::slurm
