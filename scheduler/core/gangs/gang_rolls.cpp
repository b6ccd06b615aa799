#include "scheduler/core/gangs/gang_rolls.h"

#include <utility>

namespace berth::core {

void GangRolls::Note(const WorkloadKey& gang, const PodUid& member, bool stays) {
  if (stays) {
    rolls_[gang].staying.insert(member);
  } else {
    rolls_[gang].staying.erase(member);
    DropIfEmpty(gang);
  }
}

void GangRolls::Forget(const WorkloadKey& gang, const PodUid& member) {
  Note(gang, member, /*stays=*/false);
  apart_.erase(member);
}

std::size_t GangRolls::CountStaying(const WorkloadKey& gang) const {
  const auto roll = rolls_.find(gang);
  return roll == rolls_.end() ? 0 : roll->second.staying.size();
}

void GangRolls::SetVacancies(const WorkloadKey& gang, std::size_t count) {
  Roll& roll = rolls_[gang];
  if (std::exchange(roll.vacancies, count) != count) roll.unclaimed = count;
  DropIfEmpty(gang);
}

bool GangRolls::HasVacancy(const WorkloadKey& gang) const {
  const auto roll = rolls_.find(gang);
  return roll != rolls_.end() && roll->second.unclaimed > 0;
}

bool GangRolls::ClaimVacancy(const WorkloadKey& gang) {
  if (!HasVacancy(gang)) return false;
  --rolls_.at(gang).unclaimed;
  return true;
}

void GangRolls::DropIfEmpty(const WorkloadKey& gang) {
  const Roll& roll = rolls_.at(gang);
  if (roll.staying.empty() && roll.vacancies == 0) rolls_.erase(gang);
}

}  // namespace berth::core
