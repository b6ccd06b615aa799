#include "scheduler/sim/replica.h"

#include <algorithm>

#include "scheduler/sim/link.h"

namespace berth::sim {
namespace {

constexpr int kEveryCall = 1000;

bool IsRequest(const core::Action& action) {
  return std::visit(
      []<typename Action>(const Action&) {
        const bool is_read =
            std::is_same_v<Action, core::ListJobs> || std::is_same_v<Action, core::ReadCluster> ||
            std::is_same_v<Action, core::ReadOwner> || std::is_same_v<Action, core::LookUpName>;
        return !is_read && (calls::ForSlurm<Action> || calls::ForKubernetes<Action> ||
                            std::is_same_v<Action, core::RecordEvent>);
      },
      action);
}

// Null for the eviction of a pod that never had a job.
JobPtr LastWithId(const World& world, JobId id) {
  const auto& history = world.slurm.history;
  const auto last = std::find_if(history.rbegin(), history.rend(),
                                 [&](const JobPtr& job) { return job->job.id == id; });
  return last == history.rend() ? nullptr : *last;
}

}  // namespace

Replica::Replica(World& world) : world_(world), timeline_(world.timeline) {
  world.kubernetes.on_change = [this] { FollowWatch(); };
  world.dra.on_change = [this] { FollowClaims(); };
  world.slurm.ask_hold = [this](const SlurmJob& job, const std::string& started_on,
                                FakeSlurm::HoldAnswer answer) {
    AskHold(job, started_on, std::move(answer));
  };
}

void Replica::Start() {
  timeline_.Trace("berth: starts");
  ++starts_;
  Config config = world_.site.config;
  if (!world_.site.guarded && world_.site.accepts_batch)
    config.placeholder.kind = PlaceholderKind::kBatch;
  core_ = std::make_unique<core::Core>(config, std::string(kInstallation), HoldKey("key"));
  for (const char* node : kNodeNames) {
    if (!world_.site.agent) break;
    const Pod agent{.uid = {fmt::format("agent-{}", node)},
                    .labels = {{std::string(names::kAgent), "true"}},
                    .node_name = node,
                    .ready = true};
    Deliver(core::ObjectChanged{std::make_shared<const Pod>(agent)});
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
  return census.allocations == 0 &&
         std::ranges::all_of(census.pods, [](const auto& count) { return count.second == 0; });
}

void Replica::Later(Duration delay, std::function<void()> work) {
  timeline_.After(delay, [this, incarnation = incarnation_, work = std::move(work)] {
    if (incarnation == incarnation_) work();
  });
}

Duration Replica::Latency() { return timeline_.UpTo(world_.Faulty() ? Seconds(3) : Duration(10)); }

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
  for (const core::Action& action : core_->Step(event, timeline_.Now())) {
    if (keeps_actions) asked.push_back(action);
    if (IsRequest(action)) ++requests;
    Perform(action);
  }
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
  if (holds_back && holds_back(action)) return Later(Duration(100), [=, this] { Perform(action); });
  std::visit(
      [&]<typename Action>(const Action& what) {
        if constexpr (calls::ForSlurm<Action> || calls::ForKubernetes<Action>) {
          JobPtr named;
          if constexpr (std::is_same_v<Action, core::BindPod>)
            named = LastWithId(world_, what.mark.job);
          if constexpr (std::is_same_v<Action, core::EvictPod>)
            named = LastWithId(world_, what.job);
          Call(calls::ForSlurm<Action>, [this, what, named](int calls) -> core::Event {
            Link link(world_, calls, named);
            return calls::Perform(link, what);
          });
        } else if constexpr (std::is_same_v<Action, core::NudgeClaim>) {
          if (world_.dra.claims.contains(what.name))
            world_.dra.Publish(world_.dra.claims.at(what.name));
        } else if constexpr (std::is_same_v<Action, core::RecordEvent>) {
          world_.kubernetes.all_pods.at(what.pod->uid)
              ->events.push_back(what.reason + ": " + what.message);
        } else if constexpr (std::is_same_v<Action, core::AnswerHold>) {
          hold_answer = what;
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

void Replica::Call(bool to_slurm, const std::function<core::Event(int calls)>& perform) {
  enum class Fate {
    kAnswered,
    kRequestLost,
    kAnswerLost,
    kBreaksMidway,
    kArrivesAfterTimeOut,
    kRepeated
  };
  Fate fate = Fate::kAnswered;
  // libslurm neither repeats a call, nor leaves one behind that a later read could overtake.
  if (world_.Faulty()) fate = Fate(timeline_.Between(1, to_slurm ? 3 : 5));
  if (timeline_.Now() < (to_slurm ? world_.slurm_down_until : world_.api_down_until)) {
    fate = Fate::kRequestLost;
  }
  Duration arrival = Latency();
  const bool answered =
      fate == Fate::kAnswered || fate == Fate::kRepeated || fate == Fate::kBreaksMidway;
  if (!answered) {
    const Duration time_out = arrival + Duration(1) + timeline_.UpTo(Seconds(5));
    Later(time_out, [this, perform] { Deliver(perform(0)); });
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
    core::Event answer = perform(fate == Fate::kBreaksMidway ? 1 : kEveryCall);
    if (fate == Fate::kRepeated) answer = perform(kEveryCall);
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

void Replica::AskHold(const SlurmJob& job, const std::string& started_on,
                      FakeSlurm::HoldAnswer answer) {
  const std::string start_secret = job.Variable("SPANK_BERTH_START");
  hold_answer.reset();
  if (core_ && core_->Recovered() && !world_.Faulty()) {
    Deliver(core::HoldAsked{++last_hold_,
                            job.held_for,
                            job.job.id,
                            {job.Variable("SPANK_BERTH_NONCE"), started_on,
                             ProofOfStart(start_secret, job.job.id, started_on)}});
  }
  std::optional<bool> said;
  if (hold_answer) said = hold_answer->released;
  if (said == true && !start_secret.empty() && !started_on.empty()) {
    said = hold_answer->proof == ProofOfBinding(start_secret, job.job.id);
  } else if (said == true && !job.IsReleasedBy(hold_answer->proof)) {
    said.reset();
  }
  timeline_.After(Latency(), [answer = std::move(answer), said] { answer(said); });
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
    if (!life->exists && !core_->Recovered()) life->out_of_sight = true;
  }
  std::vector<core::Event> objects = world_.dra.List();
  for (const auto& [name, ns] : world_.kubernetes.namespaces) {
    objects.emplace_back(core::ObjectChanged{ns});
  }
  for (const auto& [name, node] : world_.kubernetes.nodes) {
    const bool removed = world_.kubernetes.removed_nodes.contains(name);
    objects.push_back(removed ? core::Event(core::ObjectDeleted{.name = name})
                              : core::ObjectChanged{node});
  }
  Later(Latency(), [this, snapshot, objects, version = world_.kubernetes.history.size(),
                    claims_version = world_.dra.history.size()] {
    timeline_.Trace("berth: lists pods");
    for (const core::Event& object : objects) Deliver(object);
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
    claims_watched_ = claims_version;
    FollowWatch();
    FollowClaims();
  });
}

// A watch keeps its own order, however late it is beside the answers to calls.
void Replica::FollowWatch() {
  if (!watched_) return;
  Later(Latency(), [this, up_to = world_.kubernetes.history.size()] {
    while (watched_ && *watched_ < up_to) {
      const core::Event event = world_.kubernetes.history[(*watched_)++];
      if (const auto* deleted = std::get_if<core::PodDeleted>(&event)) known_.erase(deleted->uid);
      if (const auto* changed = std::get_if<core::PodChanged>(&event))
        known_.insert(changed->pod->uid);
      Deliver(event);
    }
  });
}

void Replica::FollowClaims() {
  if (!watched_) return;
  Later(Latency(), [this, up_to = world_.dra.history.size()] {
    while (watched_ && claims_watched_ < up_to) Deliver(world_.dra.history[claims_watched_++]);
  });
}

}  // namespace berth::sim
