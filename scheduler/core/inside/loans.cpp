#include "scheduler/core/inside/loans.h"

#include <algorithm>

#include "bridge/policy/inside.h"
#include "bridge/protocol/loan.h"
#include "scheduler/core/slurm_view/placeholder_kind.h"

namespace berth::core {

// What lasts for as long as the parent and its sandboxes do.
std::string Loans::FindObstacle(const Pod& pod, const Job& parent) const {
  std::uint64_t cpus = 0;
  for (const std::string& name : parent.nodes) {
    const SlurmNode* node = deps_.nodes.Find(name);
    if (node == nullptr || node->external) return "the parent is on a node with no slurmd";
    cpus += node->cpus;
  }
  if (parent.total.cpus < cpus)
    return "the parent does not have its nodes to itself, as --exclusive gives";
  if (HasTag(parent)) return "the parent is itself a pod's job";
  if (parent.offset > 0) return "the parent is not the first component of its job";
  if (std::ranges::none_of(deps_.slurm.Settings()->epilogs, NamesGuard))
    return "no Epilog is Berth's guard, which alone could hold the parent's nodes";
  if (const std::string why = context_.placement.WhyUnheld(parent); !why.empty())
    return "the parent's " + why;
  if (const auto allowed =
          JudgeGranted(context_.config, pod, context_.NamespaceLabelsOf(pod), parent);
      !allowed) {
    return "of the parent, " + allowed.error();
  }
  if (const auto mark = ReadJobMark(parent.comment);
      mark && mark->installation != context_.installation)
    return "another installation of Berth has marked the parent";
  for (const Allocation* loan : deps_.allocations.Of(LoanKeyOf(parent))) {
    if (loan->IsLive() && loan->Namespace() != pod.ns)
      return "the parent has sandboxes of another namespace";
  }
  return "";
}

bool Loans::Take(ManagedPod& pod, Order& order, Wait& wait) {
  if (order.inside == Inside::kNever || context_.config.observe)
    return next_.Take(pod, order, wait);
  const Job* parent = deps_.slurm.Listed(order.mark.parent);
  // A read has shown a parent that is newer than the last list.
  if (parent == nullptr || parent->state == JobState::kPending) {
    deps_.slurm.ListJobsWithin(Duration(0));
    context_.agenda.TouchAt(pod.Key(), context_.Now() + kEagerPoll);
    return true;
  }
  const std::string obstacle = parent->state == JobState::kRunning
                                   ? FindObstacle(*pod.Object(), *parent)
                                   : "the parent is suspended";
  if (obstacle.empty()) {
    next_.Forget(pod.Uid());
    guests_.insert_or_assign(pod.Uid(),
                             Guest{order.request, order.portion, parent->id, context_.Now()});
    shared_.pods.Assign(pod, LoanKeyOf(*parent));
    return true;
  }
  if (order.inside == Inside::kIfPossible) return next_.Take(pod, order, wait);
  wait.Postpone({Cause::kInvalidPod, RefusalOfInside(obstacle)});
  return true;
}

void Loans::Forget(const PodUid& uid) {
  guests_.erase(uid);
  next_.Forget(uid);
}

Loans::Guest* Loans::Find(const PodUid& uid) {
  const auto found = guests_.find(uid);
  return found == guests_.end() ? nullptr : &found->second;
}

void Loans::ForgetMarking(const WorkloadKey& loan) {
  const auto found = markings_.find(loan);
  if (found != markings_.end() && !found->second.call.InFlight()) markings_.erase(found);
}

void Loans::Handle(const LoanMarked& event) {
  Marking& marking = markings_.at(event.key);
  // Even after a success: a plugin, or the job itself, may undo each write.
  marking.call.Fail(context_.Now(), Duration(250), Seconds(5));
  const bool refused = !event.result && event.result.error().kind == SlurmError::Kind::kRefused;
  marking.refusal = refused ? event.result.error().message : "";
  for (Allocation* loan : deps_.allocations.Of(event.key)) loan->WantRead();
  context_.agenda.Touch(event.key);
}

}  // namespace berth::core
