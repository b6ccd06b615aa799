#pragma once

#include <deque>
#include <set>

#include "scheduler/core/pods/managed_pod.h"

namespace berth::core {

// Workloads that wait for a turn to submit, first come first served.
class SubmissionLine {
 public:
  explicit SubmissionLine(const Surrounds& surrounds) : around_(surrounds) {}

  bool HasRoom() const;
  void Join(const WorkloadKey& key);
  // For one that would fit, but for placeholders that have yet to land.
  void JoinContended(const WorkloadKey& key);
  bool Contains(const WorkloadKey& key) const { return members_.contains(key); }

  // Once nothing else is left to reconcile, touches the next in line.
  void Admit();

 private:
  const Surrounds& around_;
  std::set<WorkloadKey> members_;
  std::deque<WorkloadKey> line_;
  std::deque<WorkloadKey> contended_;
  std::size_t unsettled_ = 0;  // At the last look.
};

}  // namespace berth::core
