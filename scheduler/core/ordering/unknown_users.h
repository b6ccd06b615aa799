#pragma once

#include <map>

#include "scheduler/core/base/context.h"

namespace berth::core {

// Users whose jobs Slurm cannot start. Only a job can show that: Berth cannot see whom the
// controller knows. After one, that user's pods get no more until the user may have been added.
class UnknownUsers {
 public:
  explicit UnknownUsers(Context& context) : context_(context) {}

  void Note(std::uint32_t uid) { all_[uid] = {context_.Now()}; }
  bool Contains(std::uint32_t uid) const { return all_.contains(uid); }
  // `known_here` is what Berth's own name service now says. Empty if a job is worth another try.
  std::optional<Reason> Judge(std::uint32_t uid, bool known_here, const SlurmSettings& settings);

  void Clear() { all_.clear(); }
  void ForgetUnused();

 private:
  struct Unknown {
    Time since;
    bool was_missing_here = false;
  };

  Context& context_;
  std::map<std::uint32_t, Unknown> all_;
};

}  // namespace berth::core
