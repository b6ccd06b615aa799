#include "bridge/policy/text.h"
#include "scheduler/calls/perform.h"
#include "scheduler/node/batch_script.h"

namespace berth::calls {
namespace {

using slurm::Slurm;

bool IsRefusal(const SlurmResult<void>& result) {
  return !result && result.error().kind == SlurmError::Kind::kRefused;
}

// Calls `act` with the job, unless it has ended or its id has passed to another.
template <typename Act>
SlurmResult<void> WithLiveJob(Slurm& slurm, const JobIdentity& identity, Act act) {
  return slurm.ReadJob(identity.id)
      .and_then([&](const std::optional<Job>& job) -> SlurmResult<void> {
        if (!job || !IsSameJob(identity, *job) || job->Ended()) return {};
        return act(*job);
      });
}

SlurmResult<void> End(Slurm& slurm, const core::EndJob& action, const Job& job) {
  // Slurm ignores the completion of a batch job that is pending.
  if (action.exit_code && job.state == JobState::kRunning) {
    auto completed = slurm.Complete(job.id, *action.exit_code);
    // Losing the exit code is better than keeping the node.
    if (!IsRefusal(completed)) return completed;
  }
  if (const auto mark = ReadJobMark(job.comment); action.withdrawn && mark && !mark->withdrawn) {
    auto noted = slurm.SetComment(job.id, WithdrawnComment(job.comment));
    if (!noted && !IsRefusal(noted)) return noted;
  }
  return slurm.Cancel(job.id);
}

}  // namespace

core::JobSubmitted Perform(Slurm& slurm, const core::SubmitJob& action) {
  return {action.allocation, slurm.Submit(action.submission, kBatchScript)};
}

core::JobTested Perform(Slurm& slurm, const core::TestJob& action) {
  return {action.allocation, slurm.Test(action.submission)};
}

core::JobRetested Perform(Slurm& slurm, const core::RetestJob& action) {
  return {action.key, slurm.Test(action.submission)};
}

core::NameLookedUp Perform(Slurm& slurm, const core::LookUpName& action) {
  return {action.name, slurm.LookUp(action.name)};
}

core::JobRead Perform(Slurm& slurm, const core::ReadJob& action) {
  return {action, slurm.ReadJob(action.id)};
}

core::ParentRead Perform(Slurm& slurm, const core::ReadParent& action) {
  return {action, slurm.ReadJob(action.id)};
}

core::JobsListed Perform(Slurm& slurm, const core::ListJobs& action) {
  return {action.ticket, slurm.ListJobs()};
}

core::ClusterRead Perform(Slurm& slurm, const core::ReadCluster& action) {
  auto settings = slurm.ReadSettings();
  auto nodes = settings.and_then([&](const auto&) { return slurm.ListNodes(); });
  auto reservations = nodes.and_then([&](const auto&) { return slurm.ListReservations(); });
  if (!reservations) return {action.ticket, tl::unexpected(reservations.error())};
  return {action.ticket,
          core::SlurmCluster{std::move(*settings), std::move(*nodes), std::move(*reservations)}};
}

core::JobEnded Perform(Slurm& slurm, const core::EndJob& action) {
  return {action.allocation,
          WithLiveJob(slurm, action.job, [&](const Job& job) { return End(slurm, action, job); })};
}

core::JobAmended Perform(Slurm& slurm, const core::AmendJob& action) {
  const Amendment& amendment = action.amendment;
  const auto result = WithLiveJob(slurm, action.job, [&](const Job& job) -> SlurmResult<void> {
    if (job.state != JobState::kPending)
      return tl::unexpected(SlurmError{.message = "it has started"});
    auto amended = slurm.Amend(job, amendment);
    // The mark comes last, so that it never has terms that the job lacks.
    if (!amended || !amendment.settings.contains(names::Setting::kComment)) return amended;
    return slurm.SetComment(job.id, amendment.submission.comment);
  });
  return {action.allocation, amendment.submission.excluded, result,
          IsRefusal(result) && slurm.Test(amendment.submission)};
}

core::NodesExcluded Perform(Slurm& slurm, const core::ExcludeNodes& action) {
  return {action, WithLiveJob(slurm, action.job, [&](const Job& job) -> SlurmResult<void> {
            if (job.state != JobState::kPending) return {};
            return slurm.Exclude(job, action.host_list);
          })};
}

core::DrainChanged Perform(Slurm& slurm, const core::DrainNode& action) {
  const std::string& name = action.node;
  return {name, slurm.ReadNode(name).and_then([&](const SlurmNode& node) -> SlurmResult<SlurmNode> {
            if (node.OutOfService()) return node;
            return slurm.Drain(name, action.reason).and_then([&] { return slurm.ReadNode(name); });
          })};
}

core::DrainChanged Perform(Slurm& slurm, const core::UndrainNode& action) {
  const std::string& name = action.node;
  return {name, slurm.ReadNode(name).and_then([&](const SlurmNode& node) -> SlurmResult<SlurmNode> {
            if (!node.drained || node.reason != action.reason) return node;
            return slurm.Undrain(name).and_then([&] { return slurm.ReadNode(name); });
          })};
}

core::NodeWritten Perform(Slurm& slurm, const core::RegisterNode& action) {
  return {action.node.name, slurm.CreateNode(action.node)};
}

core::NodeWritten Perform(Slurm& slurm, const core::DeleteNode& action) {
  const std::string& name = action.node;
  return {name, slurm.ReadNode(name).and_then([&](const SlurmNode& node) -> SlurmResult<void> {
            const bool as_seen = node.OutOfService() && node.reason == action.reason;
            if (!as_seen || !text::Contains(node.features, action.feature)) return {};
            return slurm.DeleteNode(name);
          })};
}

}  // namespace berth::calls
