#include "bridge/policy/text.h"
#include "bridge/protocol/loan.h"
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

// The same, but it saves the read if a list has only just shown an allocation in that state. `act`
// must do no harm to a job that has left the state since.
template <typename Act>
SlurmResult<void> WithJobThatWas(JobState state, Slurm& slurm, const JobIdentity& identity,
                                 Act act) {
  const std::optional<Job> job = slurm.Recall(identity.id);
  const bool is_vouched_for = job && job->state == state &&
                              job->kind == PlaceholderKind::kAllocation && job->leader.value == 0 &&
                              IsSameJob(identity, *job);
  return is_vouched_for ? act(*job) : WithLiveJob(slurm, identity, act);
}

// Calls `act` with each component that has not ended, until one call fails.
template <typename Act>
SlurmResult<void> WithLiveComponents(const Job& job, Act act) {
  for (const Job& component : job.Components()) {
    if (component.Ended()) continue;
    if (auto done = act(component); !done) return done;
  }
  return {};
}

SlurmResult<void> End(Slurm& slurm, const core::EndJob& action, const Job& job) {
  // Slurm ignores the completion of a batch job that is pending.
  if (action.exit_code && job.state == JobState::kRunning) {
    auto completed = slurm.Complete(job.id, *action.exit_code);
    // Losing the exit code is better than keeping the node.
    if (!IsRefusal(completed)) return completed;
  }
  if (const auto mark = ReadJobMark(job.comment); action.withdrawn && mark && !mark->withdrawn) {
    auto noted = slurm.Adjust(job.id, {WithdrawnComment(job.comment)});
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
  // Lists show a heterogeneous parent's components apart, and a read must agree with them.
  return {action, slurm.ReadJob(action.id).map([](std::optional<Job> job) {
            return job ? std::optional(job->Components().front()) : job;
          })};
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
  const bool is_loan = IsLoan(action.job.key);
  const auto end = [&](const Job& job) {
    if (is_loan) return slurm.Adjust(job.id, WithoutLoanMarks(job));
    return WithLiveComponents(job, [&](const Job& it) { return End(slurm, action, it); });
  };
  return {action.allocation, action.exit_code && !is_loan
                                 ? WithJobThatWas(JobState::kRunning, slurm, action.job, end)
                                 : WithLiveJob(slurm, action.job, end)};
}

core::LoanMarked Perform(Slurm& slurm, const core::MarkLoan& action) {
  return {action.job.key, WithLiveJob(slurm, action.job, [&](const Job& job) {
            return slurm.Adjust(job.id, action.marks);
          })};
}

// Slurm lets no user raise a limit, so Berth does it as root, to one that they could have asked
// for.
core::JobExtended Perform(Slurm& slurm, const core::ExtendJob& action) {
  return {action.job.key, slurm.Test(action.like).and_then([&](const Job&) {
            return WithLiveJob(slurm, action.job, [&](const Job& job) {
              return WithLiveComponents(job, [&](const Job& it) {
                return slurm.Adjust(it.id, {.minutes = action.like.request.Minutes()});
              });
            });
          })};
}

core::JobAmended Perform(Slurm& slurm, const core::AmendJob& action) {
  const std::vector<Amendment>& amendments = action.amendments;
  const auto result = WithLiveJob(slurm, action.job, [&](const Job& job) -> SlurmResult<void> {
    if (job.state != JobState::kPending || job.Components().size() != amendments.size())
      return tl::unexpected(SlurmError{.message = "it has started"});
    auto amended = WithLiveComponents(
        job, [&](const Job& it) { return slurm.Amend(it, amendments[it.offset]); });
    // The mark comes last, so that it never has terms that the job lacks.
    if (!amended || !amendments.front().settings.contains(names::Setting::kComment)) return amended;
    return WithLiveComponents(job, [&](const Job& it) {
      return slurm.Adjust(it.id, {amendments[it.offset].submission.comment});
    });
  });
  std::vector<std::string> excluded;
  excluded.reserve(amendments.size());
  for (const Amendment& it : amendments) excluded.push_back(it.submission.excluded);
  const auto would_take = [&](const Amendment& it) {
    return slurm.Test(it.submission).has_value();
  };
  return {action.allocation, std::move(excluded), result,
          IsRefusal(result) && std::ranges::all_of(amendments, would_take)};
}

core::NodesExcluded Perform(Slurm& slurm, const core::ExcludeNodes& action) {
  const auto exclude = [&](const Job& job) -> SlurmResult<void> {
    if (job.state != JobState::kPending || job.Components().size() != action.host_lists.size())
      return {};
    return WithLiveComponents(
        job, [&](const Job& it) { return slurm.Exclude(it, action.host_lists[it.offset]); });
  };
  return {action, WithJobThatWas(JobState::kPending, slurm, action.job, exclude)};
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
