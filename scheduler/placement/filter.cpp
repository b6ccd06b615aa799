#include "scheduler/placement/filter.h"

#include <algorithm>

#include "scheduler/placement/devices/slurm_order.h"
#include "scheduler/placement/matching.h"
#include "scheduler/placement/sizes.h"

namespace berth::placement {
namespace {

constexpr Objection kNotSelected{"node(s) didn't match Pod's node affinity/selector"};

// Whether `test(name, amount)` holds for any resource in the demand, where `amount` reads that
// resource from any Amounts. It tries them all.
template <typename Test>
bool AnyResource(const Amounts& demand, Test test) {
  bool any = test("pods", [](const Amounts& of) { return of.pods; });
  if (demand.cpu > 0) any |= test("cpu", [](const Amounts& of) { return of.cpu; });
  if (demand.memory > 0) any |= test("memory", [](const Amounts& of) { return of.memory; });
  for (const auto& other : demand.others) {
    any |= test(other.first, [&](const Amounts& of) { return of.Other(other.first); });
  }
  return any;
}

Milli SpareCpu(const Slot& slot) { return slot.node.cpus * kOne - slot.taken.cpu; }

Milli SpareMemory(const Slot& slot) { return slot.node.memory_mib * kMebibyte - slot.taken.memory; }

Milli SpareGpus(const Slot& slot) {
  Milli spare = slot.node.gpus * kOne - slot.taken.gpus;
  for (const NativeGpus& holding : slot.native_gpus) spare -= holding.count * kOne;
  return spare;
}

// The most of a kubelet's resource that the pods of new placeholders could ask for on this node,
// where Slurm sets a limit. A placeholder reserves no less than its pod requests, and one CPU.
std::optional<Milli> SlurmLimit(const Slot& slot, std::string_view resource) {
  if (resource == "pods" || resource == "cpu") return SpareCpu(slot);
  if (resource == "memory" && slot.node.counts_memory) return SpareMemory(slot);
  if (IsGpu(resource)) return SpareGpus(slot);
  return std::nullopt;
}

Objection Untolerated(const Taint& taint) {
  // These mark every Slurm node, so a pod that lacks the toleration runs nowhere.
  if (std::ranges::count(names::kSlurmTaints, taint.key) > 0) {
    return {
        "node(s) had untolerated taint {{{0}: {1}}} (add a toleration with key {0} and operator "
        "Exists)",
        taint.key, taint.value};
  }
  return {"node(s) had untolerated taint {{{}: {}}}", taint.key, taint.value};
}

// Kubelets declare a feature only while it is new, so one that none declares is left to them.
std::vector<std::string_view> FeaturesToCheck(const Cluster& cluster, const Pod& pod) {
  std::vector<std::string_view> features = pod.node_features;
  std::erase_if(features, [&](std::string_view feature) {
    return std::ranges::none_of(cluster.hosts, [&](const auto& entry) {
      const std::optional<Node>& node = entry.second.node;
      return node && std::ranges::count(node->declared_features, feature) > 0;
    });
  });
  return features;
}

}  // namespace

bool FullInSlurm(const Slot& slot, const Share& share) {
  const auto& users = slot.jobs_by_user;
  const auto& natives = slot.native_gpus;
  if (users.empty() && natives.empty()) return false;
  if (share.sharing == Sharing::kNobody || slot.whole_node_jobs > 0) return true;
  if (share.sharing == Sharing::kUser || slot.one_user_jobs > 0) {
    const auto foreign = [&](const NativeGpus& job) { return job.user_id != share.user_id; };
    if (users.size() > users.count(share.user_id)) return true;
    if (std::any_of(natives.begin(), natives.end(), foreign)) return true;
  }
  return share.cpu > SpareCpu(slot) ||
         (slot.node.counts_memory && share.memory > SpareMemory(slot)) ||
         (share.gpus > 0 && share.gpus > SpareGpus(slot));
}

Filter::Filter(const Cluster& cluster, const Pod& pod, const JobRequest& request, Moment moment)
    : cluster_(cluster),
      pod_(pod),
      moment_(moment),
      demand_(Amounts::OfPod(pod.requests)),
      share_(Share::Of(request)),
      wants_gpus_(demand_.Gpus() > 0),
      needs_exact_gpus_(request.exact_gpus),
      holds_all_gpus_(request.all_gpus),
      most_node_gpus_(request.node_gpus),
      needs_pod_limits_(request.confinement != Confinement::kNone && pod.pod_limits != Portion()),
      features_(FeaturesToCheck(cluster, pod)),
      volumes_(cluster, pod),
      devices_(cluster, pod, request),
      pod_rules_(cluster, pod) {
  if (const Resident* self = cluster.FindResident(pod.uid)) {
    own_host_ = self->host;
    own_ = Amounts::OfPod(self->pod().requests);
  }
}

void Filter::Judge(const Slot& slot, Objections& objections) const {
  const Node* node = slot.host ? &*slot.host->node : nullptr;
  if (most_node_gpus_ > 0 && slot.node.gpus > most_node_gpus_) {
    return objections.push_back(
        {"node(s) had more GPUs than the job asks for, and under a device plugin it must hold "
         "all"});
  }
  // Slurm wakes a node for the job, and only then can its Node be judged.
  if (moment_ != Moment::kBinding && slot.node.asleep && (node ? !node->ready : slot.node.cloud)) {
    if (node && !Selects(pod_, *node)) objections.push_back(kNotSelected);
    return;
  }
  if (!node) {
    objections.push_back(slot.ambiguous
                             ? Objection{"node(s) had an ambiguous mapping ({})", slot.unmapped_why}
                             : Objection{"node(s) had no Kubernetes Node"});
    return;
  }
  if (const auto objection = JudgeAdmission(*slot.host)) return objections.push_back(*objection);

  const std::size_t before = objections.size();
  JudgeRoom(slot, objections);
  if (objections.size() > before) return;

  if (const auto objection = JudgePluginGpus(slot)) return objections.push_back(*objection);
  if (!pod_.volume_claims.empty()) {
    if (const auto objection = volumes_.Judge(*node, nullptr)) {
      return objections.push_back(*objection);
    }
  }
  if (const auto objection = pod_rules_.empty() ? std::nullopt : pod_rules_.Judge(*node)) {
    return objections.push_back(*objection);
  }
  if (moment_ == Moment::kBinding) return;
  if (const auto objection = JudgeGpuOrder(slot, static_cast<std::uint32_t>(share_.gpus / kOne))) {
    return objections.push_back(*objection);
  }
  if (devices_.wants().empty()) return;
  const auto objection = devices_.Judge(slot, SlurmWaits(slot), moment_ == Moment::kQueueingWarily);
  if (objection) objections.push_back(*objection);
}

std::optional<Objection> Filter::JudgeAdmission(const Host& host) const {
  static const Taint kCordon{"node.kubernetes.io/unschedulable", "", "NoSchedule"};
  const Node& node = *host.node;
  if (!node.ready) return {{"node(s) were not ready"}};
  if (node.cordoned && !Tolerates(pod_, kCordon)) return {{"node(s) were unschedulable"}};
  if (const Taint* taint = UntoleratedTaint(pod_, node)) return Untolerated(*taint);
  if (!Selects(pod_, node)) return kNotSelected;
  for (const std::string_view feature : features_) {
    if (std::ranges::count(node.declared_features, feature) == 0)
      return {{"node(s) didn't declare the feature {}", feature}};
  }
  if (needs_pod_limits_ && !TakesPodLimits(node))
    return {{"node(s) had a kubelet too old for limits on a whole pod"}};
  if (pod_.host_ports.empty()) return std::nullopt;
  for (const Pod* other : host.port_users) {
    if (other->uid != pod_.uid && PortsClash(pod_.host_ports, other->host_ports)) {
      return {{"node(s) didn't have free ports for the requested pod ports"}};
    }
  }
  return std::nullopt;
}

void Filter::JudgeRoom(const Slot& slot, Objections& objections) const {
  const Host& host = *slot.host;
  const auto shortfall = [&](auto amount) {
    const Milli others = amount(host.used) - (&host == own_host_ ? amount(own_) : 0);
    return others + amount(demand_) - amount(host.allocatable);
  };
  if (!AnyResource(demand_, [&](std::string_view, auto amount) { return shortfall(amount) > 0; })) {
    return;
  }
  const bool slurm_waits = SlurmWaits(slot);
  AnyResource(demand_, [&](std::string_view name, auto amount) {
    if (ComesByDra(host, name)) return false;
    if (shortfall(amount) <= (slurm_waits ? amount(slot.held) : 0)) return false;
    objections.push_back(name == "pods" ? Objection{"Too many pods"}
                                        : Objection{"Insufficient {}", name});
    return true;
  });
}

bool Filter::SlurmWaits(const Slot& slot) const {
  return moment_ == Moment::kQueueing && FullInSlurm(slot, share_);
}

bool Filter::ComesByDra(const Host& host, std::string_view resource) const {
  return !devices_.wants().extended.empty() && IsServedByDra(cluster_, host, resource);
}

std::optional<Objection> Filter::JudgePluginGpus(const Slot& slot) const {
  if (!wants_gpus_ || !PluginChoosesGpus(cluster_, pod_, *slot.host)) return std::nullopt;
  if (needs_exact_gpus_) return {{"node(s) had their GPUs from a device plugin, and not by DRA"}};
  const bool beside_native = std::ranges::any_of(slot.host->slots, [&](const Slot* sibling) {
    return !sibling->native_gpus.empty() &&
           !(sibling == &slot && (holds_all_gpus_ || SlurmWaits(slot)));
  });
  if (beside_native) return {{"node(s) had a native Slurm job that holds GPUs"}};
  return std::nullopt;
}

// Otherwise Slurm could give a native job the GPU that the plugin gives the pod.
std::optional<Objection> Filter::JudgeGpuHold(const Slot& slot, std::uint32_t job_gpus) const {
  if (!holds_all_gpus_ || slot.node.external || job_gpus >= slot.node.gpus ||
      !PluginChoosesGpus(cluster_, pod_, *slot.host)) {
    return std::nullopt;
  }
  return {{"node(s) had a device plugin, and GPUs that the job does not hold"}};
}

// A wrong guess would give the pod another job's GPU, unless its own job has them all.
std::optional<Objection> Filter::JudgeGpuOrder(const Slot& slot, std::uint32_t job_gpus) const {
  if (job_gpus == 0 || job_gpus >= slot.node.gpus || share_.sharing == Sharing::kNobody) return {};
  const bool goes_by_index =
      wants_gpus_ ? !PluginChoosesGpus(cluster_, pod_, *slot.host) : !devices_.wants().empty();
  const std::string_view doubt = goes_by_index ? DoubtOfIndexes(cluster_, slot) : "";
  if (doubt.empty()) return std::nullopt;
  return {
      {"node(s) give only all of their GPUs at once, as Slurm's indexes are in doubt ({})", doubt}};
}

bool Filter::Contended(const Slot& slot) const {
  if (!slot.host) return false;
  const Host& host = *slot.host;
  return AnyResource(demand_, [&](std::string_view name, auto amount) {
    if (ComesByDra(host, name)) return false;
    Milli worst = 0;
    bool rivals = false;
    for (const Slot* sibling : host.slots) {
      const Milli expected = amount(sibling->expected);
      const Milli asked = expected + (sibling == &slot ? amount(demand_) : 0);
      rivals |= expected > 0;
      worst += std::min(asked, std::max<Milli>(SlurmLimit(*sibling, name).value_or(asked), 0));
    }
    return rivals && worst > amount(host.allocatable) - amount(host.used);
  });
}

bool Filter::Repeats(const Filter& other) const {
  const auto plain = [](const Filter& filter) {
    return filter.pod_rules_.empty() && filter.pod_.volume_claims.empty() && !filter.own_host_;
  };
  const Pod& theirs = other.pod_;
  return plain(*this) && plain(other) && pod_.requests == theirs.requests &&
         SelectAlike(pod_, theirs) && pod_.tolerations == theirs.tolerations &&
         features_ == other.features_ && pod_.host_ports == theirs.host_ports &&
         needs_pod_limits_ == other.needs_pod_limits_ && devices_.Repeats(other.devices_);
}

}  // namespace berth::placement
