#pragma once

#include "scheduler/sim/world.h"

// What each action does when it reaches the world, and the answer that it gets there. These follow
// runtime/slurm_calls.cpp and runtime/kube_calls.cpp.
namespace berth::sim {

core::JobSubmitted OnSlurm(World& world, const core::SubmitJob& action);
core::JobRead OnSlurm(World& world, const core::ReadJob& action);
core::ParentRead OnSlurm(World& world, const core::ReadParent& action);
core::JobsListed OnSlurm(World& world, const core::ListJobs& action);
core::ClusterRead OnSlurm(World& world, const core::ReadCluster& action);
core::JobEnded OnSlurm(World& world, const core::EndJob& action);
core::NodesExcluded OnSlurm(World& world, const core::ExcludeNodes& action);
core::DrainChanged OnSlurm(World& world, const core::DrainNode& action);
core::DrainChanged OnSlurm(World& world, const core::UndrainNode& action);

// `job` is the one that the Binding's id named when it was sent.
core::BindAnswered OnKubernetes(World& world, const core::BindPod& action, const JobPtr& job);
core::PodExplained OnKubernetes(World& world, const core::ExplainPod& action);
core::PodEvicted OnKubernetes(World& world, const core::EvictPod& action);
core::OwnerRead OnKubernetes(World& world, const core::ReadOwner& action);
core::OrphanChecked OnKubernetes(World& world, const core::CheckOrphan& action);

// The answer when the call times out.
core::Event Unanswered(const core::Action& action);

}  // namespace berth::sim
