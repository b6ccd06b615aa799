#pragma once

#include <deque>
#include <map>

#include "scheduler/core/ordering/rejections.h"
#include "scheduler/core/slurm_view/slurm_view.h"

namespace berth::core {

// Slurm allocates under one lock, so more would only wait there while their exclusions went stale.
inline constexpr std::size_t kSubmissionsAtOnce = 4;
// With the calls of throttled users, which sleep inside libslurm and each keep a thread.
inline constexpr std::size_t kMostSubmissionsInFlight = 32;

// Workloads that wait for a turn to call Slurm. Users take turns, and each user's workloads go
// first come first served.
class SubmissionLine {
 public:
  using User = std::uint32_t;

  SubmissionLine(Context& context, const SlurmView& slurm) : context_(context), slurm_(slurm) {}

  bool HasRoomFor(User user) const;
  void Join(const WorkloadKey& key, User user);
  // For one that would fit, but for placeholders that have yet to land.
  void JoinContended(const WorkloadKey& key, User user);
  // FinishCall gives back what the call asked for, whether or not its workload is still there.
  void BeginCall(const WorkloadKey& key, Likeness asked);
  Likeness FinishCall(const WorkloadKey& key);

  // Whether it waits, or its call is in flight.
  bool Contains(const WorkloadKey& key) const { return members_.contains(key); }
  bool IsCalling(const WorkloadKey& key) const { return flights_.contains(key); }
  // Its user, if Slurm's rate limit is what keeps it.
  std::optional<User> ThrottledUserOf(const WorkloadKey& key) const;
  // Once nothing else is left to reconcile, touches the next in line.
  void Admit();

 private:
  struct Queue {
    std::deque<WorkloadKey> waiting;
    bool throttled = false;  // From the first call that slept, until the queue has emptied.
  };
  struct Flight {
    User user = 0;
    Time since;
    Likeness asked;
  };

  bool IsLimited(User user) const { return user != 0 && slurm_.Settings()->limits_rate; }
  bool Sleeps(const Flight& flight) const;
  void NoticeThrottling();
  void ReleaseContended();
  std::deque<WorkloadKey>& WaitingOf(User user);

  Context& context_;
  const SlurmView& slurm_;
  std::map<WorkloadKey, User> members_;
  std::map<User, Queue> queues_;
  std::deque<User> turns_;  // Those who have a workload waiting.
  std::map<WorkloadKey, Flight> flights_;
  std::deque<WorkloadKey> contended_;
  std::size_t unsettled_ = 0;  // At the last look.
};

}  // namespace berth::core
