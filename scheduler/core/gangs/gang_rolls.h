#pragma once

#include <map>
#include <set>

#include "bridge/model/ids.h"

namespace berth::core {

// What a gang, and those of its members that have jobs of their own, need to know of each other.
class GangRolls {
 public:
  void Note(const WorkloadKey& gang, const PodUid& member, bool stays);
  // The members that are bound and have not been asked to stop, on whichever job.
  std::size_t CountStaying(const WorkloadKey& gang) const;

  // A member that has been sent to a job of its own. `needs_no_others`: the gang's minimum is one.
  void NoteApart(const PodUid& member, bool needs_no_others) { apart_[member] = needs_no_others; }
  bool HasBeenApart(const PodUid& member) const { return apart_.contains(member); }
  bool NeedsNoOthers(const PodUid& member) const {
    return HasBeenApart(member) && apart_.at(member);
  }
  void Forget(const WorkloadKey& gang, const PodUid& member);

  // The free seats of the gang's own job. Each can be claimed once, until their number changes, so
  // that a member which cannot use one does not come for it again and again.
  void SetVacancies(const WorkloadKey& gang, std::size_t count);
  bool HasVacancy(const WorkloadKey& gang) const;
  bool ClaimVacancy(const WorkloadKey& gang);

 private:
  struct Roll {
    std::set<PodUid> staying;
    std::size_t vacancies = 0;
    std::size_t unclaimed = 0;
  };

  void DropIfEmpty(const WorkloadKey& gang);

  std::map<WorkloadKey, Roll> rolls_;
  std::map<PodUid, bool> apart_;
};

}  // namespace berth::core
