#include "bridge/slurm/submitting.h"

#include "bridge/slurm/call.h"
#include "bridge/slurm/records.h"

namespace berth::slurm {
namespace {

int SubmitHeterogeneous(Descriptions& components, submit_response_msg_t** reply) {
  const std::unique_ptr<std::remove_pointer_t<decltype(slurm_list_create(nullptr))>,
                        decltype(&slurm_list_destroy)>
      list(slurm_list_create(nullptr), slurm_list_destroy);
  for (Description& component : components) slurm_list_append(list.get(), &component.message);
  return slurm_submit_batch_het_job(list.get(), reply);
}

}  // namespace

SlurmResult<Job> Allocate(job_desc_msg_t& message, bool starts_at_once) {
  resource_allocation_response_msg_t* reply = nullptr;
  const auto asked = Ask([&] { return slurm_allocate_resources(&message, &reply); });
  if (!asked) return tl::unexpected(asked.error());
  if (reply == nullptr) return Failure(SLURM_UNEXPECTED_MSG_ERROR);
  const Owned<resource_allocation_response_msg_t> owned(
      reply, slurm_free_resource_allocation_response_msg);
  // A non-zero error_code only says why the job waits.
  const bool granted = reply->node_cnt > 0 && reply->node_list != nullptr;
  return Job{.id = {versions::IdIn(*reply)},
             .state = granted ? JobState::kRunning : JobState::kPending,
             .starting = granted && !starts_at_once,
             .user_id = versions::OwnerOf(*reply).value_or(message.user_id),
             .per_node = DecodeGrant(*reply),
             .account = versions::Text(reply->account),
             .partition = versions::Text(reply->partition),
             .qos = versions::Text(reply->qos),
             .reservation = versions::Text(reply->resv_name),
             .remark = Tidy(versions::Text(reply->job_submit_user_msg)),
             .nodes = NodesIn(reply->node_list),
             .external = (message.bitflags & versions::kExternalJob) != 0};
}

SlurmResult<Job> SubmitBatch(Descriptions& components) {
  job_desc_msg_t& message = components.front().message;
  submit_response_msg_t* reply = nullptr;
  const auto asked = Ask([&] {
    return components.size() == 1 ? slurm_submit_batch_job(&message, &reply)
                                  : SubmitHeterogeneous(components, &reply);
  });
  if (!asked) return tl::unexpected(asked.error());
  if (reply == nullptr) return Failure(SLURM_UNEXPECTED_MSG_ERROR);
  const Owned<submit_response_msg_t> owned(reply, slurm_free_submit_response_response_msg);
  const bool external = (message.bitflags & versions::kExternalJob) != 0;
  return Job{.id = {versions::IdIn(*reply)},
             .kind = external ? PlaceholderKind::kAllocation : PlaceholderKind::kBatch,
             .user_id = message.user_id,
             .partition = versions::Text(message.partition),
             .remark = Tidy(versions::Text(reply->job_submit_user_msg)),
             .external = external};
}

SlurmResult<Job> Estimate(Descriptions& components) {
  std::vector<Job> estimates;
  for (Description& component : components) {
    will_run_response_msg_t* reply = nullptr;
    const auto tested = Ask([&] { return slurm_job_will_run2(&component.message, &reply); });
    if (!tested) return tl::unexpected(tested.error());
    if (reply == nullptr) return Refused("Slurm gave no estimate");
    const Owned<will_run_response_msg_t> owned(
        reply, [](will_run_response_msg_t* done) { slurm_free_will_run_response_msg(done); });
    estimates.push_back({.nodes = NodesIn(reply->node_list),
                         .start = Time(Seconds(reply->start_time)),
                         .offset = static_cast<std::uint32_t>(estimates.size())});
  }
  return JoinComponents(std::move(estimates));
}

}  // namespace berth::slurm
