#pragma once

#include <optional>

#include "scheduler/core/ordering/job_seeker.h"

namespace berth::core {

// Makes a job on which no pod runs yet follow the edits of its pods and their namespace. While it
// is queued it is amended, and so keeps its place. No pod is bound on terms that it no longer has.
class Edits {
 public:
  Edits(const Dependencies& deps, const Roster& roster, Wait& wait, Planner& planner,
        JobSeeker& seeker)
      : deps_(deps), roster_(roster), wait_(wait), planner_(planner), seeker_(seeker) {}

  void ObservePod();
  void ObserveNamespace();
  // Returns whether the job is what its pods would get now.
  bool Confirm(Allocation& live);

 private:
  struct Wishes {
    std::vector<JobRequest> requests;  // For each of the order's components.
    std::string split;                 // How members of one of them now differ, if they do.
  };
  // What the pods come to now, or why they can have no job.
  using Replan = tl::expected<Wishes, Reason>;

  std::optional<Replan> PlanAgain(const Order& order);
  void AwaitOtherMembers(Allocation& live, const std::string& split);
  bool IsOfAnotherKind(const Order& order) const;
  void Amend(Allocation& queued, const std::vector<JobRequest>& wanted, SettingSet settings);
  void Replace(Allocation& live, const std::string& why);

  const Dependencies& deps_;
  Context& context_ = deps_.context;
  const Roster& roster_;
  Wait& wait_;
  Planner& planner_;
  JobSeeker& seeker_;
  Ticket edited_at_ = 0;
  Time last_edit_;
  Ticket namespace_edited_at_ = 0;
  Ticket confirmed_at_ = 0;
};

}  // namespace berth::core
