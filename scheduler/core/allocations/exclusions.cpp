#include "scheduler/core/allocations/exclusions.h"

#include <fmt/ranges.h>

#include "bridge/model/hostlist.h"

namespace berth::core {
namespace {

std::size_t HashOf(const std::vector<std::string>& host_lists) {
  return std::hash<std::string>()(fmt::format("{}", fmt::join(host_lists, " ")));
}

}  // namespace

void Exclusions::Begin(const PodPtr& pod, const Submission& submission, Feasibility feasible) {
  std::vector<std::string> host_lists{submission.excluded};
  for (const Submission& component : submission.further) host_lists.push_back(component.excluded);
  hash_ = HashOf(host_lists);
  summary_ = std::move(feasible.summary);
  unsettled_as_ = pod->uid;
  context_.placement.Expect(pod, submission.request, feasible.excluded);
}

void Exclusions::Settle() {
  if (unsettled_as_) context_.placement.Settle(*std::exchange(unsettled_as_, std::nullopt));
}

void Exclusions::Update(AllocationId allocation, const JobIdentity& job, Feasibility feasible) {
  summary_ = std::move(feasible.summary);
  std::vector<std::string> host_lists{FormatHostList(feasible.excluded)};
  for (const auto& nodes : feasible.excluded_further) host_lists.push_back(FormatHostList(nodes));
  if (HashOf(host_lists) == hash_) return;
  update_.Begin();
  context_.Ask(ExcludeNodes{allocation, job, std::move(host_lists)});
}

void Exclusions::NoteWritten(const std::optional<std::vector<std::string>>& host_lists) {
  hash_ = host_lists ? std::optional(HashOf(*host_lists)) : std::nullopt;
}

std::optional<std::string> Exclusions::Handle(const NodesExcluded& event) {
  NoteWritten(event.result ? std::optional(event.asked.host_lists) : std::nullopt);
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
