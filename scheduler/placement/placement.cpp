#include "scheduler/placement/placement.h"

#include <fmt/format.h>

#include <algorithm>

#include "bridge/policy/text.h"
#include "scheduler/placement/applicants.h"
#include "scheduler/placement/components.h"
#include "scheduler/placement/filter.h"
#include "scheduler/placement/matching.h"
#include "scheduler/placement/pairing.h"
#include "scheduler/placement/sizes.h"
#include "scheduler/placement/survey.h"
#include "scheduler/placement/world.h"

namespace berth {
namespace {

using placement::Amounts;
using placement::Filter;
using placement::Milli;
using placement::Share;
using placement::Slot;

Milli RoundUp(Milli amount, Milli unit) { return (amount + unit - 1) / unit * unit; }

// The least that Slurm can have reserved for the pod.
Share ShareOf(const Pod& pod) {
  const Amounts amounts = Amounts::OfPod(pod.requests);
  const auto indexes = std::ssize(text::Split(ValueOf(pod.annotations, names::kGpuIndexes)));
  return {.cpu = std::max(RoundUp(amounts.cpu, placement::kOne), placement::kOne),
          .memory = RoundUp(amounts.memory, placement::kMebibyte),
          .gpus = std::max(amounts.Gpus(), indexes * placement::kOne)};
}

// Controllers and network plugins lift these by themselves.
bool IsStartupTaint(const Taint& taint) {
  return taint.key.ends_with("not-ready") || taint.key.ends_with("/uninitialized") ||
         taint.key == "node.kubernetes.io/unreachable" ||
         taint.key == "node.kubernetes.io/network-unavailable";
}

// What a machine that has just booted has yet to do before the pod can be judged, or empty.
std::string StillStarting(const placement::Cluster& cluster, const Pod& pod, const Slot& slot) {
  if (!slot.host) return slot.ambiguous ? "" : slot.unmapped_why;
  const Node& node = *slot.host->node;
  if (!node.ready) return fmt::format("Node {} is not Ready yet", node.name);
  if (const Taint* taint = placement::UntoleratedTaint(pod, node);
      taint && IsStartupTaint(*taint)) {
    return fmt::format("Node {} still has the taint {}", node.name, taint->key);
  }
  const placement::Inventory& inventory = cluster.catalog.InventoryOf(node);
  if (Amounts::OfPod(pod.requests).Gpus() > 0 && slot.host->allocatable.Gpus() == 0 &&
      !inventory.HasGpus()) {
    return fmt::format("Node {} has not advertised its GPUs yet", node.name);
  }
  const placement::Wants wants(cluster, pod);
  if (wants.empty() || wants.problem) return "";
  placement::NodeOffer offer(cluster, pod, wants, slot);
  if (offer.Choose(std::vector(inventory.devices.size(), true))) return "";
  return fmt::format("Node {} has not published the devices of the pod's claims yet", node.name);
}

// A job may have more GPUs than its pod: all of the node's, or as many as the largest of a gang.
void AddPluginsGpus(const Pod& pod, const std::vector<Gres>& granted, DevicePlan& devices) {
  if (!devices.gpu_indexes.empty()) return;
  for (const Gres& gres : granted) {
    if (gres.name == kGpuGres)
      std::ranges::copy(gres.indexes, std::back_inserter(devices.gpu_indexes));
  }
  std::ranges::sort(devices.gpu_indexes);
  const Milli wanted = Amounts::OfPod(pod.requests).Gpus() / placement::kOne;
  if (wanted > 0 && wanted < std::ssize(devices.gpu_indexes)) devices.gpu_indexes.resize(wanted);
}

void TakeRoom(placement::Cluster& cluster, const placement::Resident::Placeholder& placeholder) {
  const Pod& pod = *placeholder.pod;
  cluster.SetPlaceholder(pod.uid, placeholder);
  cluster.device_holders.Seat(pod, placeholder.slurm_node);
  if (pod.volume_claims.empty()) return;
  const auto host = cluster.hosts.find(placeholder.node);
  if (host == cluster.hosts.end() || !host->second.node) return;
  std::vector<VolumeStep> steps;
  if (!placement::VolumeRules(cluster, pod).Judge(*host->second.node, &steps)) {
    placement::PromiseVolumes(cluster, pod.uid, steps);
  }
}

}  // namespace

Placement::Placement(const Config& config) : world_(std::make_unique<World>(config)) {}
Placement::~Placement() = default;

void Placement::SetPod(const PodPtr& pod) {
  world_->SetBound(pod->uid, pod->node_name.empty() || pod->Finished() ? nullptr : pod);
}

void Placement::RemovePod(const PodUid& uid) { world_->SetBound(uid, nullptr); }

void Placement::SetNode(Node node) {
  const std::string name = node.name;
  world_->SetNode(name, std::move(node));
}

void Placement::RemoveNode(const std::string& name) { world_->SetNode(name, std::nullopt); }

void Placement::SetNamespace(Namespace ns) {
  const std::string name = ns.name;
  world_->Put(world_->namespaces, name, std::move(ns));
}

void Placement::RemoveNamespace(const std::string& name) {
  world_->generation += world_->namespaces.erase(name);
}

void Placement::SetClaim(Claim claim) {
  const std::string key = claim.ns + "/" + claim.name;
  const auto known = world_->claims.find(key);
  if (known != world_->claims.end()) placement::NoteRefusals(known->second, claim);
  world_->Put(world_->claims, key, std::move(claim));
}

bool Placement::ForgetVolumeRefusals(const Pod& pod) {
  bool any = false;
  for (const std::string& name : pod.volume_claims) {
    const auto claim = world_->claims.find(pod.ns + "/" + name);
    if (claim == world_->claims.end() || claim->second.refused_nodes.empty()) continue;
    claim->second.refused_nodes.clear();
    ++world_->generation;
    any = true;
  }
  return any;
}

void Placement::RemoveClaim(const std::string& ns, const std::string& name) {
  world_->generation += world_->claims.erase(ns + "/" + name);
}

void Placement::SetVolume(Volume volume) {
  const std::string name = volume.name;
  if (!volume.claim.empty()) world_->promises.erase(name);
  world_->Put(world_->volumes, name, std::move(volume));
}

void Placement::RemoveVolume(const std::string& name) {
  world_->promises.erase(name);
  world_->generation += world_->volumes.erase(name);
}

void Placement::SetStorageClass(StorageClass storage_class) {
  const std::string name = storage_class.name;
  world_->Put(world_->storage_classes, name, std::move(storage_class));
}

void Placement::RemoveStorageClass(const std::string& name) {
  world_->generation += world_->storage_classes.erase(name);
}

void Placement::SetSlurmNodes(const std::vector<SlurmNode>& nodes) { world_->SetSlurmNodes(nodes); }

void Placement::SetDefaultPartition(std::string name, bool plugin_may_route) {
  if (name == world_->default_partition && plugin_may_route == world_->plugin_may_route) return;
  world_->plugin_may_route = plugin_may_route;
  world_->default_partition = std::move(name);
  ++world_->generation;
}

void Placement::SetNativeGpus(std::vector<NativeGpus> holdings) {
  world_->SetNativeGpus(std::move(holdings));
}

void Placement::Occupy(const PodPtr& pod, const JobRequest* request, const std::string& slurm_node,
                       const std::string& node) {
  // A job does not change when its pod is resized.
  const placement::Resident* known = world_->FindResident(pod->uid);
  const bool is_there = known && known->placeholder && known->placeholder->slurm_node == slurm_node;
  const Share share = request    ? Share::Of(*request)
                      : is_there ? known->placeholder->share
                                 : ShareOf(*pod);
  TakeRoom(*world_, {pod, slurm_node, node, share});
}

void Placement::Occupy(const PodPtr& pod, Portion portion, std::uint32_t gpus,
                       const JobRequest* request, const std::string& slurm_node,
                       const std::string& node) {
  Share share = request ? Share::Of(*request) : Share();
  share.cpu = portion.millicpus;
  share.memory = portion.bytes * placement::kOne;
  share.gpus = gpus * placement::kOne;
  TakeRoom(*world_, {pod, slurm_node, node, share});
}

void Placement::Vacate(const PodUid& uid) {
  world_->generation += world_->device_holders.Unseat(uid);
  world_->SetPlaceholder(uid, std::nullopt);
  placement::PromiseVolumes(*world_, uid, {});
}

void Placement::Expect(const PodPtr& pod, const JobRequest& request,
                       const std::vector<std::string>& excluded) {
  world_->SetUnsettled(pod->uid,
                       {{pod, world_->PartitionsOf(request), world_->SlotsNamed(excluded)}});
}

void Placement::Settle(const PodUid& uid) { world_->SetUnsettled(uid, std::nullopt); }

std::size_t Placement::CountUnsettled() const { return world_->unsettled.size(); }

void Placement::SetHoldRules(const SlurmSettings& settings, bool lacks_guard) {
  placement::HoldRules rules(settings, lacks_guard);
  if (rules == world_->hold_rules) return;
  world_->hold_rules = std::move(rules);
  ++world_->generation;
}

std::string Placement::WhyUnheld(const Job& job) const {
  const placement::HoldRules& rules = world_->hold_rules;
  auto objection = rules.JudgeQos(job.qos);
  for (auto name = job.nodes.begin(); !objection && name != job.nodes.end(); ++name) {
    const placement::Slot* slot = world_->FindSlot(*name);
    objection = rules.Judge(slot ? slot->node : SlurmNode{.external = job.external},
                            {job.On(*name).partition}, job.On(*name).qos);
  }
  return objection ? objection->Text() : "";
}

Feasibility Placement::Evaluate(const std::vector<PodPtr>& pods, const JobRequest& request,
                                const std::vector<std::string>& within, bool heed_unsettled,
                                bool slurm_waits, const std::vector<std::size_t>& places) const {
  world_->RefreshMapping();
  placement::Question question{pods,           request,     within, world_->PartitionsOf(request),
                               heed_unsettled, slurm_waits, places};
  Feasibility in_default = placement::Survey(*world_, question);
  if (in_default.verdict != Feasibility::Verdict::kInfeasible || !world_->plugin_may_route ||
      !request.partition.empty()) {
    return in_default;
  }
  question.partitions.clear();
  return placement::Survey(*world_, question);
}

Feasibility Placement::Evaluate(const std::vector<Demand>& components,
                                const std::vector<std::string>& within, bool heed_unsettled,
                                bool slurm_waits) const {
  std::vector<Feasibility> alone;
  alone.reserve(components.size());
  for (const auto& [pods, request, places] : components)
    alone.push_back(Evaluate(pods, request, within, heed_unsettled, slurm_waits, places));
  if (alone.size() == 1) return std::move(alone.front());
  return placement::Combine(*world_, components, std::move(alone));
}

bool Placement::CouldStart(const std::vector<Demand>& components,
                           const std::vector<std::string>& within) const {
  const Feasibility feasible = Evaluate(components, within, /*heed_unsettled=*/false);
  return feasible.verdict == Feasibility::Verdict::kFeasible &&
         placement::LeavesEnoughNodes(*world_, components, feasible);
}

bool Placement::NeedsExternalJob(const std::vector<PodPtr>& pods, const JobRequest& request,
                                 const std::vector<std::string>& within) const {
  if (!world_->config.nodes.external) return false;
  world_->RefreshMapping();
  return placement::NeedsExternalJob(*world_,
                                     {pods, request, within, world_->PartitionsOf(request)});
}

std::uint32_t Placement::CountAllGpus(const std::vector<PodPtr>& pods, const JobRequest& request,
                                      const std::vector<std::string>& within) const {
  world_->RefreshMapping();
  return placement::CountAllGpus(*world_, {pods, request, within, world_->PartitionsOf(request)});
}

SiteSizes Placement::SurveySizes(const SlurmSettings& settings) const {
  world_->RefreshMapping();
  return placement::SurveySizes(*world_, settings);
}

std::vector<Applicant> Placement::ListApplicants(
    const std::vector<SlurmPartition>& partitions) const {
  world_->RefreshMapping();
  return placement::ListApplicants(*world_, partitions);
}

std::vector<NodeRoom> Placement::RoomFor(const Pod& pod, const JobRequest& request,
                                         const std::vector<std::string>& excluded) const {
  world_->RefreshMapping();
  return placement::SurveyRoom(*world_, pod, request, excluded);
}

std::string Placement::RulesRepelling(const Pod& pod) const {
  return placement::RulesRepelling(*world_, pod);
}

bool Placement::MayShareNode(const Pod& a, const Pod& b) const {
  // A node may have just one device of a kind that Slurm does not count, such as an IMEX channel.
  const auto has_uncounted = [&](const Pod& pod) {
    return placement::Wants(*world_, pod).HasUncounted();
  };
  return !placement::KeepApart(*world_, a, b) && !(has_uncounted(a) && has_uncounted(b));
}

bool Placement::CouldEverHold(const std::vector<PodPtr>& pods, const Pod& crowd,
                              const JobRequest& request) const {
  world_->RefreshMapping();
  return placement::CouldEverHold(*world_, pods, crowd, request);
}

std::size_t Placement::CountNodesThatCouldHold(const PodPtr& pod, const JobRequest& request,
                                               const std::vector<std::string>& within) const {
  world_->RefreshMapping();
  return placement::CountNodesThatCouldHold(
      *world_, {{pod}, request, within, world_->PartitionsOf(request)});
}

std::optional<std::vector<std::size_t>> Placement::Arrange(
    const std::vector<PodPtr>& pods, const std::vector<std::string>& slurm_nodes,
    const std::vector<std::size_t>& places) const {
  world_->RefreshMapping();
  const std::vector<std::vector<PodPtr>> groups = placement::GroupByPlace(pods, places);
  std::vector<std::vector<std::size_t>> options(groups.size());
  for (std::size_t node = 0; node < slurm_nodes.size(); ++node) {
    const Slot* slot = world_->FindSlot(slurm_nodes[node]);
    // A node that is still booting has no labels yet.
    const auto selects = [&](const PodPtr& pod) {
      return !slot || !slot->host || placement::Selects(*pod, *slot->host->node);
    };
    for (std::size_t group = 0; group < groups.size(); ++group) {
      if (std::ranges::all_of(groups[group], selects)) options[group].push_back(node);
    }
  }
  return placement::Pair(options);
}

Fit Placement::Check(const Pod& pod, const JobRequest& request, const std::string& slurm_node,
                     const std::vector<Gres>& granted, std::uint32_t job_gpus) const {
  using enum Fit::Verdict;
  world_->RefreshMapping();
  const Slot* slot = world_->FindSlot(slurm_node);
  if (!slot) return {kWait, "", NodeOf(slurm_node).error()};
  const std::string node = slot->host ? slot->host->node->name : "";
  if (slot->node.cloud || slot->node.asleep) {
    if (std::string why = StillStarting(*world_, pod, *slot); !why.empty())
      return {kWait, node, why};
  }
  if (!slot->host) return {kNo, "", slot->unmapped_why};

  const Filter filter(*world_, pod, request, Filter::Moment::kBinding);
  placement::Objections objections;
  filter.Judge(*slot, objections);
  if (const auto doubt = filter.JudgeGpuOrder(*slot, std::max(request.gpus, job_gpus))) {
    objections.push_back(*doubt);
  }
  if (const auto risk = filter.JudgeGpuHold(*slot, job_gpus > 0 ? job_gpus : request.gpus))
    objections.push_back(*risk);
  if (!objections.empty()) return {kNo, node, objections.front().Text()};

  const placement::VolumeRules& volumes = filter.volumes();
  const Claim* awaited = volumes.awaited();
  if (!volumes.problem().empty()) {
    return {awaited && awaited->bound ? kWait : kNo, node, volumes.problem()};
  }
  Fit fit{kFits, node};
  if (!filter.devices().wants().empty()) filter.devices().Allocate(*slot, granted, fit);
  if (fit.verdict != kFits) return fit;
  AddPluginsGpus(pod, granted, fit.devices);
  if (request.exact_gpus && fit.devices.gpu_indexes.empty()) {
    return {kNo, node, std::string(placement::kNoGpuIndexes)};
  }
  if (!awaited) return fit;

  fit.verdict = kWait;
  fit.why = fmt::format("persistentvolumeclaim \"{}\" is not bound yet", awaited->name);
  volumes.Judge(*slot->host->node, &fit.volume_steps);
  for (VolumeStep& step : fit.volume_steps) step.claim.selected_for = pod.uid.value;
  // The choice may differ from the one that Occupy made, and Vacate will undo either.
  if (const auto* self = world_->FindResident(pod.uid); self && self->placeholder) {
    placement::PromiseVolumes(*world_, pod.uid, fit.volume_steps);
  }
  return fit;
}

std::vector<VolumeStep> Placement::StepsToUndoVolumes(const Pod& pod) const {
  std::vector<VolumeStep> steps;
  for (const std::string& name : pod.volume_claims) {
    const auto found = world_->claims.find(pod.ns + "/" + name);
    if (found == world_->claims.end() || world_->claim_users.contains(found->first)) continue;
    const Claim& claim = found->second;
    if (claim.selected_for == pod.uid.value && !claim.selected_node.empty() &&
        claim.volume.empty()) {
      steps.push_back({.claim = claim, .undoes = true});
    }
  }
  return steps;
}

std::string Placement::DescribeUnavailable(const JobRequest& request) const {
  world_->RefreshMapping();
  return placement::DescribeUnavailable(*world_, request);
}

bool Placement::TakesRoom(const PodUid& uid) const { return world_->FindResident(uid) != nullptr; }

Result<std::string> Placement::NodeOf(const std::string& slurm_node) const {
  world_->RefreshMapping();
  const Slot* slot = world_->FindSlot(slurm_node);
  if (!slot) return Fail(fmt::format("Slurm has not listed node {} yet", slurm_node));
  if (!slot->host) return Fail(slot->unmapped_why);
  return slot->host->node->name;
}

Placement::Agent Placement::AgentOn(const std::string& node) const {
  const auto host = world_->hosts.find(node);
  if (host == world_->hosts.end() || host->second.agents == 0) return Agent::kAbsent;
  if (host->second.working_agents > 0) return Agent::kAtWork;
  return host->second.agents_without_nri > 0 ? Agent::kWithoutNri : Agent::kUnready;
}

const Node* Placement::FindNode(const std::string& name) const {
  const auto host = world_->hosts.find(name);
  return host != world_->hosts.end() && host->second.node ? &*host->second.node : nullptr;
}

const Namespace* Placement::FindNamespace(const std::string& name) const {
  const auto found = world_->namespaces.find(name);
  return found == world_->namespaces.end() ? nullptr : &found->second;
}

std::uint64_t Placement::Generation() const { return world_->generation; }

}  // namespace berth
