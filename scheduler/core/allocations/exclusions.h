#pragma once

#include <optional>
#include <string>
#include <vector>

#include "scheduler/core/base/context.h"

namespace berth::core {

// The nodes that Kubernetes' rules forbid to a job which has yet to start.
class Exclusions {
 public:
  explicit Exclusions(Context& context) : context_(context) {}

  // A new job may land on any node that is not excluded. Until Settle says that it has landed, or
  // will not soon, Placement keeps room for it on all of them.
  void Begin(const PodPtr& pod, const Submission& submission, Feasibility feasible);
  void Settle();

  // Whether Update may be called now; if not, the workload is reconciled when it may.
  bool TryPrepareUpdate(const WorkloadKey& key) { return context_.MayBegin(key, update_); }
  void Update(AllocationId allocation, const JobIdentity& job, Feasibility feasible);
  // Slurm has been given these lists. Absent: it may have been given others.
  void NoteWritten(const std::optional<std::vector<std::string>>& host_lists);
  // Returns the words of a refusal that is news.
  std::optional<std::string> Handle(const NodesExcluded& event);
  const std::string& Summary() const { return summary_; }

 private:
  Context& context_;
  // Of the host lists that Slurm has, which can name every node. Absent if that is not known.
  std::optional<std::size_t> hash_;
  std::string summary_;
  std::optional<PodUid> unsettled_as_;
  Call update_;
};

}  // namespace berth::core
