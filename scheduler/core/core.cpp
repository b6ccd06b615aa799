#include "scheduler/core/core.h"

#include <algorithm>

#include "scheduler/core/nodes/node_conditions.h"
#include "scheduler/core/nodes/registrar.h"
#include "scheduler/core/observer.h"
#include "scheduler/core/pods/stale_claims.h"
#include "scheduler/core/publisher.h"
#include "scheduler/core/workloads/pod_router.h"

namespace berth::core {

// Hands each event to the part that it concerns. A part calls only those declared before it.
class Core::Parts {
 public:
  Parts(Config config, std::string installation, const HoldKey& hold_key)
      : context(std::move(config), std::move(installation), hold_key) {}

  void Handle(const Tick&) {}
  void Handle(const Synced&) { slurm.StartPolling(); }
  void Handle(const SlurmStalled& event) { slurm.Handle(event); }
  void Handle(const DrainChanged& event) { nodes.Handle(event); }
  void Handle(const NodeWritten& event) { registrar.Handle(event); }
  void Handle(const HoldAsked& event) { allocations.Handle(event); }
  void Handle(const JobRead& event) { allocations.Handle(event); }
  void Handle(const JobEnded& event) { allocations.Handle(event); }
  void Handle(const JobAmended& event) { allocations.Handle(event); }
  void Handle(const NodesExcluded& event) { allocations.Handle(event); }
  void Handle(const PodChanged& event) {
    router.Handle(event);
    if (event.pod->Finished()) stale_claims.NoteEnd(event.pod->uid);
  }
  void Handle(const PodDeleted& event) {
    router.Handle(event);
    stale_claims.NoteEnd(event.uid);
  }
  // The rest are about a pod, or answer a workload.
  void Handle(const auto& event) {
    if constexpr (requires { router.Handle(event); }) {
      router.Handle(event);
    } else {
      workloads.Handle(event);
    }
  }

  void Reconcile() {
    while (const auto key = workloads.ReconcileNext()) router.Tidy(*key);
    pods.TellThoseDue();
    if (slurm.RecoveredAt()) stale_claims.Advance();
  }

  void Handle(const ClusterRead& event) {
    const bool reconfigured = event.cluster && slurm.Settings() != event.cluster->settings;
    const std::size_t reservations = slurm.Reservations().size();
    if (!slurm.Handle(event)) return;
    if (slurm.Reservations().size() != reservations) allocations.TouchQueued();
    nodes.Observe(event.cluster->nodes, event.ticket);
    const bool has_new_node = registrar.Advance(event.cluster->nodes, event.ticket);
    context.sizes = context.placement.SurveySizes(event.cluster->settings);
    if (reconfigured || has_new_node) workloads.Reconsider();
    allocations.LiftDrains();
    allocations.TouchThoseOn(maintenance.Observe(event.cluster->nodes, event.ticket));
    conditions.Publish(event.cluster->nodes);
    publisher.Advance(event.cluster->nodes);
  }

  void Handle(const JobsListed& event) {
    const bool first = !slurm.RecoveredAt();
    if (!slurm.Handle(event)) return;
    allocations.ObserveList(first);
    workloads.ObserveList(first);
    if (!first) return;
    context.Log(LogLevel::kInfo, "recovered",
                {{"workloads", std::to_string(workloads.Count())},
                 {"unclaimed_jobs", std::to_string(allocations.CountUnendedOrphans())}});
  }

  void Handle(const ObjectChanged& event) {
    std::visit([this](const auto& object) { Set(object); }, event.object);
  }

  void Handle(const ObjectDeleted& event) {
    const std::string& name = event.name;
    switch (event.kind) {
      case ObjectDeleted::Kind::kNode:
        return context.placement.RemoveNode(name);
      case ObjectDeleted::Kind::kNamespace:
        return context.placement.RemoveNamespace(name);
      case ObjectDeleted::Kind::kClaim:
        return context.placement.RemoveClaim(name.substr(0, name.find('/')),
                                             name.substr(name.find('/') + 1));
      case ObjectDeleted::Kind::kVolume:
        return context.placement.RemoveVolume(name);
      case ObjectDeleted::Kind::kStorageClass:
        return context.placement.RemoveStorageClass(name);
      case ObjectDeleted::Kind::kDeviceClass:
        return context.placement.RemoveDeviceClass(name);
      case ObjectDeleted::Kind::kDeviceTaintRule:
        return context.placement.SetDeviceTaintRule({name});
      case ObjectDeleted::Kind::kResourceSlice:
        return context.placement.RemoveResourceSlice(name);
      case ObjectDeleted::Kind::kResourceClaim:
        stale_claims.Forget(name);
        return context.placement.RemoveResourceClaim(name);
      case ObjectDeleted::Kind::kPod:
        return context.placement.RemovePod({name});
    }
  }

  Context context;
  SlurmView slurm{context};
  Nodes nodes{context, slurm};
  Registrar registrar{context, slurm, nodes};
  Maintenance maintenance{context, slurm};
  NodeConditions conditions{context, maintenance};
  Allocations allocations{context, slurm, nodes, SeatRulesFor};
  ExplanationSchedule explanations;
  const Dependencies deps{context, slurm, nodes, maintenance, allocations, explanations};
  PodTable pods{deps};
  StaleClaims stale_claims{context};
  Workloads workloads{deps, pods};
  PodRouter router{deps, pods, workloads};
  Publisher publisher{deps, workloads};

 private:
  void Set(const Node& node) { context.placement.SetNode(node); }
  void Set(const Namespace& ns) {
    const Namespace* known = context.placement.FindNamespace(ns.name);
    if (known != nullptr && *known == ns) return;
    context.placement.SetNamespace(ns);
    router.Observe(ns);
  }
  void Set(const Claim& claim) { context.placement.SetClaim(claim); }
  void Set(const Volume& volume) { context.placement.SetVolume(volume); }
  void Set(const StorageClass& storage_class) { context.placement.SetStorageClass(storage_class); }
  void Set(const DeviceClass& device_class) { context.placement.SetDeviceClass(device_class); }
  void Set(const DeviceTaintRule& rule) { context.placement.SetDeviceTaintRule(rule); }
  void Set(const ResourceSlice& slice) { context.placement.SetResourceSlice(slice); }
  void Set(const ResourceClaim& claim) {
    context.placement.SetResourceClaim(claim);
    router.Observe(claim);
    stale_claims.Observe(claim);
  }
  void Set(const PodPtr& pod) { context.placement.SetPod(pod); }
};

Core::Core(const Config& config, std::string installation, const HoldKey& hold_key)
    : observes_(config.observe),
      parts_(observes_ ? std::make_unique<Parts>(ObserversConfig(config), "", hold_key)
                       : std::make_unique<Parts>(config, std::move(installation), hold_key)) {}

Core::~Core() = default;

std::vector<Action> Core::Step(const Event& event, Time now) {
  Context& context = parts_->context;
  context.BeginStep(now);
  std::visit([this](const auto& what) { parts_->Handle(what); }, event);
  context.agenda.Advance(now, context.placement.Generation());
  parts_->Reconcile();
  parts_->slurm.Advance();
  return observes_ ? ObserversActions(context.EndStep()) : context.EndStep();
}

Time Core::NextTick() const {
  const Context& context = parts_->context;
  const Time latest = context.Now() + Seconds(1);
  const auto claims_due = Recovered() ? parts_->stale_claims.NextDue() : std::nullopt;
  return std::min({latest, claims_due.value_or(latest), parts_->slurm.NextDue().value_or(latest),
                   parts_->explanations.due.Next().value_or(latest),
                   context.agenda.NextDue(context.placement.Generation()).value_or(latest)});
}

bool Core::Recovered() const { return parts_->slurm.RecoveredAt().has_value(); }

Census Core::TakeCensus() const {
  Census census{.allocations = parts_->allocations.Count(),
                .orphans = parts_->allocations.CountUnendedOrphans(),
                .drained_nodes = parts_->nodes.CountDrainedByBerth(),
                .gpu_pods_at_risk = parts_->allocations.CountGpuPodsAtRisk()};
  for (const std::string_view activity :
       {"submitting", "blocked", "queued", "starting", "running", "ending", "stuck"}) {
    census.pods[activity] = 0;
  }
  parts_->workloads.CountPods(census.pods);
  return census;
}

}  // namespace berth::core
