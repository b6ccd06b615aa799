#pragma once

#include <memory>
#include <set>

#include "scheduler/core/core.h"
#include "scheduler/sim/world.h"

namespace berth::sim {

// The real core, behind a network that loses, delays, repeats and reorders its calls.
class Replica {
 public:
  explicit Replica(World& world);

  void Start();
  // Forgets everything. Calls that are on their way may still arrive.
  void Crash();
  bool Running() const { return core_ != nullptr; }
  // The watch misses changes for a while, and then lists again.
  void ExpireWatch(Duration gap);
  // Calls to Slurm and their answers wait this long, with no time-out.
  void HangSlurm(Duration length);
  // Whether the core still keeps anything.
  bool Idle() const;
  // An event that the world does not produce by itself.
  void Deliver(const core::Event& event);

  std::vector<core::Action> asked;  // Every action so far, if `keeps_actions`.
  bool keeps_actions = false;
  int requests = 0;  // Writes to Kubernetes, and calls to Slurm other than its polls.
  std::optional<core::AnswerHold> hold_answer;  // The last.
  // An action for which this is true is carried out only once it is false.
  std::function<bool(const core::Action&)> holds_back;

 private:
  // Does nothing if the process has crashed by then.
  void Later(Duration delay, std::function<void()> work);
  Duration Latency();
  void OnceSlurmMoves(std::function<void()> work);
  void Perform(const core::Action& action);
  // `perform` carries the action out over a link that lasts for that many calls.
  void Call(bool to_slurm, const std::function<core::Event(int calls)>& perform);
  void AskHold(const SlurmJob& job, const std::string& started_on, FakeSlurm::HoldAnswer answer);
  void List();
  void FollowWatch();
  void FollowClaims();

  World& world_;
  Timeline& timeline_;
  std::unique_ptr<core::Core> core_;
  int incarnation_ = 0;
  int starts_ = 0;
  std::optional<Time> tick_at_;

  std::optional<std::size_t> watched_;  // How much of the history it has seen; absent: no watch.
  std::size_t claims_watched_ = 0;
  bool listing_ = false;
  std::set<PodUid> known_;
  std::uint64_t last_hold_ = 0;
};

}  // namespace berth::sim
