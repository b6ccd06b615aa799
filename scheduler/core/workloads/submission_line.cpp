#include "scheduler/core/workloads/submission_line.h"

namespace berth::core {
namespace {

// Slurm allocates under one lock, so more would only wait there while their exclusions went stale.
constexpr std::size_t kSubmissionsAtOnce = 4;

}  // namespace

bool SubmissionLine::HasRoom() const {
  return around_.allocations.SubmissionsInFlight() < kSubmissionsAtOnce;
}

void SubmissionLine::Join(const WorkloadKey& key) {
  if (members_.insert(key).second) line_.push_back(key);
}

void SubmissionLine::JoinContended(const WorkloadKey& key) {
  if (members_.insert(key).second) contended_.push_back(key);
}

void SubmissionLine::Admit() {
  // Each placeholder that has landed may have made room for one that was contended.
  const std::size_t unsettled = around_.context.placement.CountUnsettled();
  const std::size_t landed = unsettled_ - std::min(unsettled_, unsettled);
  const auto freed = static_cast<std::ptrdiff_t>(
      unsettled == 0 ? contended_.size() : std::min(landed, contended_.size()));
  unsettled_ = unsettled;
  line_.insert(line_.begin(), contended_.begin(), contended_.begin() + freed);
  contended_.erase(contended_.begin(), contended_.begin() + freed);

  Agenda& agenda = around_.context.agenda;
  if (agenda.HasNext() || line_.empty() || !HasRoom()) return;
  agenda.Touch(line_.front());
  members_.erase(line_.front());
  line_.pop_front();
}

}  // namespace berth::core
