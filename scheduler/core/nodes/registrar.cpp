#include "scheduler/core/nodes/registrar.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "bridge/policy/text.h"

namespace berth::core {
namespace {

// Other pods come and go, and each new node makes slurmctld rebuild its tables.
constexpr Seconds kTimeToSettle{10};

std::string GpuTypeOf(const SlurmNode& node) {
  const auto gpus = std::ranges::find(node.gres, kGpuGres, &Gres::name);
  return gpus == node.gres.end() ? "" : gpus->type;
}

}  // namespace

bool Registrar::Advance(const std::vector<SlurmNode>& listed, Ticket ticket) {
  if (!context_.config.nodes.external || context_.config.observe) return false;
  const SlurmSettings& settings = *slurm_.Settings();
  if (!settings.has_external_nodes) {
    if (!std::exchange(has_said_too_old_, true)) {
      context_.Log(LogLevel::kError, "Slurm is too old for nodes with no slurmd",
                   {{"version", settings.version}, {"fix", std::string(kSlurmTooOldFix)}});
    }
    return false;
  }
  std::map<std::string, Applicant> applicants;
  for (Applicant& applicant : context_.placement.ListApplicants(settings.partitions)) {
    std::vector<std::string>& features = applicant.wanted.features;
    features.insert(std::ranges::lower_bound(features, feature_), feature_);
    applicants.emplace(std::string(applicant.wanted.name), std::move(applicant));
  }

  bool any_new = false;
  std::set<std::string_view> in_slurm;
  for (const SlurmNode& node : listed) {
    const auto applicant = applicants.find(node.name);
    const bool is_own = text::Contains(node.features, feature_);
    if (!is_own && applicant == applicants.end()) continue;
    in_slurm.insert(node.name);
    Entry& entry = entries_[node.name];
    if (is_own) {
      any_new = !std::exchange(entry.is_listed, true) || any_new;
      Maintain(node, applicant == applicants.end() ? nullptr : &applicant->second, entry, ticket);
    } else {
      Complain(node.name, entry,
               "Slurm has a node of that name which Berth did not make, and so leaves as it is");
    }
  }
  for (const auto& [name, applicant] : applicants) {
    if (!in_slurm.contains(name)) Register(applicant, entries_[name], ticket);
  }
  std::erase_if(entries_, [&](const auto& named) {
    const auto& [name, entry] = named;
    return !in_slurm.contains(name) && !applicants.contains(name) && !entry.write.InFlight();
  });
  return any_new;
}

void Registrar::Register(const Applicant& applicant, Entry& entry, Ticket ticket) {
  const ExternalNode& wanted = applicant.wanted;
  entry.is_listed = false;
  entry.differs_since.reset();
  const Node& node = *context_.placement.FindNode(applicant.node);
  if (!node.ready || node.cordoned) return;
  Complain(wanted.name, entry, applicant.problem);
  // Once it had a job, the GPUs could not be added until that had ended.
  const bool awaits_gpus =
      applicant.lacks_its_gpus &&
      context_.Now() < node.ready_since + context_.config.scheduler.node_wait_timeout;
  if (!applicant.problem.empty() || awaits_gpus || !TryBeginWrite(entry, ticket)) return;
  entry.is_creating = true;
  if (entry.write.Failures() == 0) {
    context_.Log(LogLevel::kInfo, "registering node",
                 {{"node", wanted.name},
                  {"cpus", std::to_string(wanted.cpus)},
                  {"mebibytes", std::to_string(wanted.memory_mib)},
                  {"gpus", std::to_string(wanted.gpus)}});
  }
  context_.Ask(RegisterNode{wanted});
}

// A node that Slurm must no longer use as it is gets drained for that. One that is only somewhat
// off waits until it happens to be idle: a drain would keep it from use for as long as its longest
// pod runs.
bool Registrar::IsDueForChange(const SlurmNode& listed, const Applicant& applicant,
                               Entry& entry) const {
  const ExternalNode& wanted = applicant.wanted;
  const NodeGrant& whole = applicant.whole;
  const bool has_shrunk =
      listed.cpus > whole.cpus || listed.memory_mib > whole.memory_mib || listed.gpus > whole.gpus;
  const bool is_wrong =
      has_shrunk || listed.features != wanted.features || listed.topology != wanted.topology;
  const bool differs = is_wrong || listed.cpus != wanted.cpus ||
                       listed.memory_mib != wanted.memory_mib || listed.gpus != wanted.gpus ||
                       GpuTypeOf(listed) != wanted.gpu_type || listed.address != wanted.address;
  if (!differs) {
    entry.differs_since.reset();
    return false;
  }
  entry.differs_since = entry.differs_since.value_or(context_.Now());
  return (is_wrong || !listed.busy) && context_.Now() >= *entry.differs_since + kTimeToSettle;
}

void Registrar::Maintain(const SlurmNode& listed, const Applicant* applicant, Entry& entry,
                         Ticket ticket) {
  const Node* node = applicant ? context_.placement.FindNode(applicant->node) : nullptr;
  std::string_view unavailable;
  if (node == nullptr) {
    unavailable = "removed";
  } else if (node->cordoned || !node->ready) {
    unavailable = node->cordoned ? "cordoned" : "not ready";
  } else if (!applicant->problem.empty()) {
    unavailable = "unusable";
  } else if ((IsDueForChange(listed, *applicant, entry) || listed.unresponsive) &&
             (!listed.OutOfService() || nodes_.IsOnlyUnavailable(listed.name))) {
    // Slurm sends some messages, such as a suspension, even to a node with no slurmd, and then
    // waits for ever for it to respond. Only a new node clears that. A new node would be without an
    // operator's drain, or the one for a pod that has not stopped.
    unavailable = "changed";
  }
  if (applicant) Complain(listed.name, entry, applicant->problem);
  nodes_.SetUnavailable(listed.name, unavailable);

  const bool may_go = (node == nullptr && !MayStillRunAPod(listed)) || unavailable == "changed";
  if (!may_go || listed.busy || !listed.OutOfService() || !TryBeginWrite(entry, ticket)) return;
  entry.is_creating = false;
  if (entry.write.Failures() == 0) {
    context_.Log(LogLevel::kInfo, "deleting node",
                 {{"node", listed.name}, {"reason", std::string(unavailable)}});
  }
  context_.Ask(DeleteNode{listed.name, listed.reason, feature_});
}

// Of a Node that has only lost its label. If it got that back, a new node would lack the drain.
bool Registrar::MayStillRunAPod(const SlurmNode& listed) const {
  const Node* node =
      context_.placement.FindNode(context_.placement.NodeOf(listed.name).value_or(""));
  return node != nullptr && (!node->ready || nodes_.HasClaims(listed.name));
}

bool Registrar::TryBeginWrite(Entry& entry, Ticket ticket) const {
  if (!slurm_.RecoveredAt() || entry.write.InFlight() || ticket < entry.written_at ||
      context_.Now() < entry.write.NotBefore()) {
    return false;
  }
  entry.write.Begin();
  return true;
}

void Registrar::Complain(const std::string& node, Entry& entry, std::string problem) {
  if (std::exchange(entry.complaint, problem) == problem || problem.empty()) return;
  context_.Log(LogLevel::kWarning, "cannot register node",
               {{"node", node}, {"problem", std::move(problem)}});
}

void Registrar::Handle(const NodeWritten& event) {
  Entry& entry = entries_.at(event.node);
  entry.written_at = context_.NextTicket();
  if (event.result) {
    entry.write.Succeed();
    return slurm_.ReadClusterSoon();
  }
  entry.write.Fail(context_.Now(), Seconds(1), Seconds(20));
  const SlurmError& error = event.result.error();
  if (error.kind != SlurmError::Kind::kRefused || !entry.write.RememberRefusal(error.message))
    return;
  LogFields fields{{"node", event.node}, {"problem", error.message}};
  if (error.hindrance.Is(Hindrance::Kind::kNodeTableFull))
    fields.emplace_back("fix", kNoRoomForNodeFix);
  context_.Log(LogLevel::kWarning,
               entry.is_creating ? "cannot register node" : "cannot delete node",
               std::move(fields));
}

}  // namespace berth::core
