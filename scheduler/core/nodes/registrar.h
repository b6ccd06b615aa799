#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "scheduler/core/nodes/nodes.h"

namespace berth::core {

// Keeps a Slurm node with no slurmd for each Node that asks for one. Slurm cannot change a node's
// size or partitions, so such a change is a drain, a deletion and a new node.
class Registrar {
 public:
  Registrar(Context& context, SlurmView& slurm, Nodes& nodes)
      : context_(context), slurm_(slurm), nodes_(nodes) {}

  // After each read of Slurm's nodes. Returns whether it shows a node of Berth's that the last did
  // not.
  bool Advance(const std::vector<SlurmNode>& listed, Ticket ticket);
  void Handle(const NodeWritten& event);

 private:
  struct Entry {
    Call write;
    Ticket written_at = 0;  // Reads asked for before this predate Berth's last write.
    bool is_listed = false;
    bool is_creating = false;
    std::optional<Time> differs_since;
    std::string complaint;
  };

  void Register(const Applicant& applicant, Entry& entry, Ticket ticket);
  void Maintain(const SlurmNode& listed, const Applicant* applicant, Entry& entry, Ticket ticket);
  bool IsDueForChange(const SlurmNode& listed, const Applicant& applicant, Entry& entry) const;
  bool MayStillRunAPod(const SlurmNode& listed) const;
  bool TryBeginWrite(Entry& entry, Ticket ticket) const;
  void Complain(const std::string& node, Entry& entry, std::string problem);

  Context& context_;
  SlurmView& slurm_;
  Nodes& nodes_;
  const std::string feature_ = RegistrarFeature(context_.installation);
  std::map<std::string, Entry> entries_;  // By name in Slurm.
  bool has_said_too_old_ = false;
};

// What to do about a Slurm that has no such nodes, or no room for one more.
inline constexpr std::string_view kSlurmTooOldFix =
    "use Slurm 25.11 or later, with an image of Berth that is built for it; or turn "
    "nodes.external.enabled off";
inline constexpr std::string_view kNoRoomForNodeFix =
    "raise MaxNodeCount in slurm.conf, and restart slurmctld and every slurmd";

}  // namespace berth::core
