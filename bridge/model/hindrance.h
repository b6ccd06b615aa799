#pragma once

namespace berth {

// What keeps Slurm from starting a job, or from taking it. bridge/slurm reads this from its words.
struct Hindrance {
  enum class Kind {
    kOther,
    kBusyNodes,
    kOthersAhead,
    kNodesDown,
    kNodesReserved,
    kNoSuchNodes,
    kTooLong,
    kTooMuchMemory,
    kTooManyCpus,
    kInvalidUserOrAccount,
    kAccessDenied,
    kUnknownUser,  // Slurm took the job, and then found no user with that uid.
    kNodeTableFull,
  };

  Kind kind = Kind::kOther;
  bool passes = true;            // By itself, with no change by anybody.
  bool is_shared_limit = false;  // Other jobs of its user, account or QOS count towards it.

  template <typename... Kinds>
  bool Is(Kinds... kinds) const {
    return ((kind == kinds) || ...);
  }
  bool WaitsForNodes() const { return Is(Kind::kBusyNodes, Kind::kOthersAhead); }
  bool operator==(const Hindrance&) const = default;
};

}  // namespace berth
