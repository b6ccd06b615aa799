#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "scheduler/core/slurm_view/slurm_view.h"

namespace berth::core {

// The nodes that an operator wants empty: those that are drained, or reserved for maintenance now.
class Maintenance {
 public:
  struct Notice {
    Time since;
    std::string reservation;  // Empty for a drain.
    std::string reason;       // The drain's.
  };

  Maintenance(const Context& context, const SlurmView& slurm) : context_(context), slurm_(slurm) {}

  // Returns the nodes that have just been given notice.
  std::set<std::string> Observe(const std::vector<SlurmNode>& nodes, Ticket ticket);
  // Of the read that the notices come from.
  Ticket ReadAt() const { return read_at_; }
  bool IsEmpty() const { return notices_.empty(); }
  // Null if there is none, or if it is that of `own_reservation`.
  const Notice* On(const std::string& node, const std::string& own_reservation = "") const;

 private:
  const Context& context_;
  const SlurmView& slurm_;
  std::map<std::string, Notice> notices_;
  Ticket read_at_ = 0;
};

}  // namespace berth::core
