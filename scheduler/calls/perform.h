#pragma once

#include "bridge/slurm/slurm.h"
#include "scheduler/calls/kubernetes.h"

// Carries out the core's actions that get an answer. Many read before they write, or after. The
// runtime and the simulator both run this code.
namespace berth::calls {

core::JobSubmitted Perform(slurm::Slurm& slurm, const core::SubmitJob& action);
core::JobTested Perform(slurm::Slurm& slurm, const core::TestJob& action);
core::JobRetested Perform(slurm::Slurm& slurm, const core::RetestJob& action);
core::NameLookedUp Perform(slurm::Slurm& slurm, const core::LookUpName& action);
core::JobRead Perform(slurm::Slurm& slurm, const core::ReadJob& action);
core::ParentRead Perform(slurm::Slurm& slurm, const core::ReadParent& action);
core::JobsListed Perform(slurm::Slurm& slurm, const core::ListJobs& action);
core::ClusterRead Perform(slurm::Slurm& slurm, const core::ReadCluster& action);
core::JobEnded Perform(slurm::Slurm& slurm, const core::EndJob& action);
core::LoanMarked Perform(slurm::Slurm& slurm, const core::MarkLoan& action);
core::JobExtended Perform(slurm::Slurm& slurm, const core::ExtendJob& action);
core::JobAmended Perform(slurm::Slurm& slurm, const core::AmendJob& action);
core::NodesExcluded Perform(slurm::Slurm& slurm, const core::ExcludeNodes& action);
core::DrainChanged Perform(slurm::Slurm& slurm, const core::DrainNode& action);
core::DrainChanged Perform(slurm::Slurm& slurm, const core::UndrainNode& action);
core::NodeWritten Perform(slurm::Slurm& slurm, const core::RegisterNode& action);
core::NodeWritten Perform(slurm::Slurm& slurm, const core::DeleteNode& action);

core::BindAnswered Perform(Kubernetes& api, const core::BindPod& action);
core::PodExplained Perform(Kubernetes& api, const core::ExplainPod& action);
core::PodLimited Perform(Kubernetes& api, const core::LimitPod& action);
core::PodEvicted Perform(Kubernetes& api, const core::EvictPod& action);
core::PodReplaced Perform(Kubernetes& api, const core::ReplacePod& action);
core::VolumesPrepared Perform(Kubernetes& api, const core::PrepareVolumes& action);
core::DevicesPrepared Perform(Kubernetes& api, const core::PrepareDevices& action);
core::OwnerRead Perform(Kubernetes& api, const core::ReadOwner& action);
core::OrphansChecked Perform(Kubernetes& api, const core::CheckOrphans& action);

template <typename Action>
concept ForSlurm = requires(slurm::Slurm& slurm, const Action& action) { Perform(slurm, action); };
template <typename Action>
concept ForKubernetes = requires(Kubernetes& api, const Action& action) { Perform(api, action); };

}  // namespace berth::calls
