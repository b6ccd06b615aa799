#include "scheduler/core/allocations/exclusions.h"

#include "bridge/model/hostlist.h"

namespace berth::core {

void Exclusions::Begin(const PodPtr& pod, const Submission& submission, Feasibility feasible) {
  hash_ = std::hash<std::string>()(submission.excluded);
  summary_ = std::move(feasible.summary);
  unsettled_as_ = pod->uid;
  context_.placement.Expect(pod, submission.request, feasible.excluded);
}

void Exclusions::Settle() {
  if (unsettled_as_) context_.placement.Settle(*std::exchange(unsettled_as_, std::nullopt));
}

bool Exclusions::TryPrepareUpdate(const WorkloadKey& key) {
  return !update_.InFlight() && !context_.WaitUntil(key, update_.NotBefore());
}

void Exclusions::Update(AllocationId allocation, const JobIdentity& job, Feasibility feasible) {
  summary_ = std::move(feasible.summary);
  std::string host_list = FormatHostList(feasible.excluded);
  if (std::hash<std::string>()(host_list) == hash_) return;
  update_.Begin();
  context_.Ask(ExcludeNodes{allocation, job, std::move(host_list)});
}

void Exclusions::NoteWritten(const std::optional<std::string>& host_list) {
  hash_ = host_list ? std::optional(std::hash<std::string>()(*host_list)) : std::nullopt;
}

std::optional<std::string> Exclusions::Handle(const NodesExcluded& event) {
  NoteWritten(event.result ? std::optional(event.asked.host_list) : std::nullopt);
  if (event.result) {
    update_.Succeed();
    return std::nullopt;
  }
  // The check before binding covers whatever Slurm makes of the old list.
  update_.Fail(context_.Now(), Seconds(1), Seconds(20), event.asked.allocation.value);
  const SlurmError& error = event.result.error();
  // A first refusal most often means that the job has just started.
  const bool lasting = error.kind == SlurmError::Kind::kRefused && update_.Failures() > 1;
  if (lasting && update_.RememberRefusal(error.message)) return error.message;
  return std::nullopt;
}

}  // namespace berth::core
