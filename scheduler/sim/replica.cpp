#include "scheduler/sim/replica.h"

#include <algorithm>

#include "scheduler/sim/effects.h"

namespace berth::sim {

Replica::Replica(World& world) : world_(world), timeline_(world.timeline) {
  world.kubernetes.on_change = [this] { FollowWatch(); };
  world.slurm.ask_hold = [this](const SlurmJob& job, FakeSlurm::HoldAnswer answer) {
    AskHold(job, std::move(answer));
  };
}

void Replica::Start() {
  timeline_.Trace("berth: starts");
  ++starts_;
  core_ = std::make_unique<core::Core>(world_.config, std::string(kInstallation));
  for (const auto& [name, slurm_node] : world_.slurm.nodes) {
    const Node node{.name = name,
                    .allocatable = {{"cpu", Quantity::Whole(kNodeCpus)},
                                    {"memory", Quantity::Whole(8LL << 30)},
                                    {"pods", Quantity::Whole(110)}},
                    .ready = true};
    Deliver(core::PlacementChanged{[node](Placement& placement) { placement.SetNode(node); }});
  }
  ExpireWatch(Duration(0));
}

void Replica::Crash() {
  timeline_.Trace("berth: crashes");
  core_.reset();
  ++incarnation_;
  tick_at_.reset();
  watched_.reset();
  listing_ = false;
  known_.clear();
}

bool Replica::Idle() const {
  const core::Census census = core_->TakeCensus();
  return census.orphans == 0 &&
         std::ranges::all_of(census.pods, [](const auto& count) { return count.second == 0; });
}

void Replica::Later(Duration delay, std::function<void()> work) {
  timeline_.After(delay, [this, incarnation = incarnation_, work = std::move(work)] {
    if (incarnation == incarnation_) work();
  });
}

Duration Replica::Latency() {
  return timeline_.UpTo(timeline_.Percent(world_.fault_percent) ? Seconds(3) : Duration(10));
}

void Replica::HangSlurm(Duration length) {
  if (timeline_.Now() < world_.slurm_hung_until) return;
  timeline_.Trace("slurm: hangs");
  world_.slurm_hung_until = timeline_.Now() + length;
  if (!core_) return;
  Later(timeline_.UpTo(length), [this] { Deliver(core::SlurmStalled{"a call has hung"}); });
  Later(length + Duration(1), [this] { Deliver(core::SlurmStalled{}); });
}

void Replica::OnceSlurmMoves(std::function<void()> work) {
  if (timeline_.Now() >= world_.slurm_hung_until) return work();
  timeline_.After(world_.slurm_hung_until - timeline_.Now() + Latency(), std::move(work));
}

void Replica::Deliver(const core::Event& event) {
  for (const core::Action& action : core_->Step(event, timeline_.Now())) Perform(action);
  const Time next = std::max(core_->NextTick(), timeline_.Now() + Duration(1));
  if (tick_at_ && *tick_at_ <= next) return;
  tick_at_ = next;
  Later(next - timeline_.Now(), [this, next] {
    if (tick_at_ != next) return;
    tick_at_.reset();
    Deliver(core::Tick{});
  });
}

void Replica::Perform(const core::Action& action) {
  std::visit(
      [&]<typename Action>(const Action& what) {
        if constexpr (requires { OnSlurm(world_, what); }) {
          Call(action, true, [this, what] { return OnSlurm(world_, what); });
        } else if constexpr (requires { OnKubernetes(world_, what); }) {
          Call(action, false, [this, what] { return OnKubernetes(world_, what); });
        } else if constexpr (std::is_same_v<Action, core::BindPod>) {
          Call(action, false, [this, what, job = world_.slurm.last_with_id[what.mark.job]] {
            return OnKubernetes(world_, what, job);
          });
        } else if constexpr (std::is_same_v<Action, core::AnswerHold>) {
          hold_answer_ = what.released;
        } else if constexpr (std::is_same_v<Action, core::Report>) {
          if (!timeline_.Tracing()) return;
          std::string fields;
          for (const auto& [name, value] : what.fields)
            fields += fmt::format(" {}={}", name, value);
          timeline_.Trace("berth: {}{}", what.what, fields);
        }
      },
      action);
}

void Replica::Call(const core::Action& action, bool to_slurm, std::function<core::Event()> effect) {
  enum class Fate { kAnswered, kRequestLost, kAnswerLost, kArrivesAfterTimeOut, kRepeated };
  Fate fate = Fate::kAnswered;
  // libslurm neither repeats a call, nor leaves one behind that a later read could overtake.
  if (timeline_.Percent(world_.fault_percent)) fate = Fate(timeline_.Between(1, to_slurm ? 2 : 4));
  if (timeline_.Now() < (to_slurm ? world_.slurm_down_until : world_.api_down_until)) {
    fate = Fate::kRequestLost;
  }
  Duration arrival = Latency();
  const bool answered = fate == Fate::kAnswered || fate == Fate::kRepeated;
  if (!answered) {
    const Duration time_out = arrival + Duration(1) + timeline_.UpTo(Seconds(5));
    Later(time_out, [this, action] { Deliver(Unanswered(action)); });
    if (fate == Fate::kRequestLost) return;
    if (fate == Fate::kArrivesAfterTimeOut) arrival = time_out + timeline_.UpTo(Seconds(20));
  }
  // A call that hangs has no time-out, so only those that will be answered can.
  const bool can_hang = to_slurm && answered;
  const auto after = [=, this](Duration delay, const std::function<void()>& work) {
    timeline_.After(delay, [=, this] { can_hang ? OnceSlurmMoves(work) : work(); });
  };
  after(arrival, [=, this, incarnation = incarnation_, start = starts_] {
    if (to_slurm && start != starts_) return;
    core::Event answer = effect();
    if (fate == Fate::kRepeated) answer = effect();
    if (!answered || incarnation != incarnation_) {
      const auto* submitted = std::get_if<core::JobSubmitted>(&answer);
      if (submitted != nullptr && submitted->job) {
        world_.slurm.Undeliverable(world_.slurm.Find(submitted->job->id));
      }
      return;
    }
    after(Latency(), [this, incarnation, answer = std::move(answer)] {
      if (incarnation == incarnation_) Deliver(answer);
    });
  });
}

void Replica::AskHold(const SlurmJob& job, FakeSlurm::HoldAnswer answer) {
  hold_answer_.reset();
  if (core_ && core_->Recovered() && !timeline_.Percent(world_.fault_percent)) {
    Deliver(core::HoldAsked{++last_hold_, job.mark->key, job.job.id});
  }
  timeline_.After(Latency(), [answer = std::move(answer), said = hold_answer_] { answer(said); });
}

void Replica::ExpireWatch(Duration gap) {
  if (!core_ || std::exchange(listing_, true)) return;
  timeline_.Trace("berth: has no watch");
  watched_.reset();
  Later(gap, [this] { List(); });
}

void Replica::List() {
  if (timeline_.Now() < world_.api_down_until) return Later(Seconds(1), [this] { List(); });
  std::vector<PodPtr> snapshot;
  for (const auto& [uid, life] : world_.kubernetes.pods) {
    if (life->exists) snapshot.push_back(std::make_shared<const Pod>(life->pod));
  }
  Later(Latency(), [this, snapshot, version = world_.kubernetes.history.size()] {
    timeline_.Trace("berth: lists pods");
    std::set<PodUid> unseen = std::exchange(known_, {});
    for (const PodPtr& pod : snapshot) {
      unseen.erase(pod->uid);
      known_.insert(pod->uid);
      Deliver(core::PodChanged{pod});
    }
    for (const PodUid& uid : unseen) Deliver(core::PodDeleted{uid, nullptr});
    Deliver(core::Synced{});
    listing_ = false;
    watched_ = version;
    FollowWatch();
  });
}

// A watch keeps its own order, however late it is beside the answers to calls.
void Replica::FollowWatch() {
  if (!watched_) return;
  Later(Latency(), [this, up_to = world_.kubernetes.history.size()] {
    while (watched_ && *watched_ < up_to) {
      const auto [pod, deleted] = world_.kubernetes.history[(*watched_)++];
      if (deleted) {
        known_.erase(pod->uid);
        Deliver(core::PodDeleted{pod->uid, pod});
      } else {
        known_.insert(pod->uid);
        Deliver(core::PodChanged{pod});
      }
    }
  });
}

}  // namespace berth::sim
