#include "scheduler/runtime/term.h"

#include <algorithm>
#include <unordered_map>

#include "bridge/threads/lanes.h"
#include "bridge/threads/worker_pool.h"
#include "scheduler/calls/perform.h"
#include "scheduler/core/core.h"
#include "scheduler/core/ordering/submission_line.h"
#include "scheduler/runtime/api_server.h"
#include "scheduler/runtime/inbox.h"
#include "scheduler/runtime/metered_slurm.h"
#include "scheduler/runtime/watches.h"

namespace berth::runtime {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::size_t kMostHoldsWaiting = 1024;
constexpr std::size_t kMostEventsWaiting = 20'000;
constexpr std::size_t kMostChangesWaiting = 2048;
constexpr Seconds kLongestEventDelay{10};
constexpr Seconds kBetweenCensuses{1};
// A census visits every pod, so with thousands of them it is taken less often.
constexpr int kRestPerCensus = 500;
constexpr Seconds kLongestBetweenCensuses{10};

template <typename T, typename... Candidates>
constexpr bool kIsOneOf = (std::is_same_v<T, Candidates> || ...);

class RunningTerm final : public Term {
 public:
  explicit RunningTerm(TermResources resources)
      : resources_(std::move(resources)),
        core_(resources_.config, resources_.installation, resources_.hold_key) {
    resources_.leading = [this, leading = std::move(resources_.leading)] {
      return !ending_ && leading();
    };
    loop_ = std::jthread([this] { Loop(); });
    watches_.emplace(resources_,
                     [this](core::Event event) { inbox_.PutWhenThereIsRoom(std::move(event)); });
  }

  ~RunningTerm() override {
    ending_ = true;
    inbox_.Close();
    loop_.join();
    watches_.reset();
    for (WorkerPool* pool :
         {&submissions_, &look_ups_, &slurm_control_, &slurm_polls_, &registrations_, &bindings_,
          &kube_control_, &conditions_, &records_}) {
      pool->Stop();
    }
    updates_.Stop();
    resources_.health.Forget("leader's");
    resources_.metrics.SetCensus(
        core::Core(resources_.config, "", resources_.hold_key).TakeCensus());
    resources_.metrics.CountUse({});
  }

  bool Recovered() const override { return recovered_; }

  bool AskHold(HoldPath path, HoldQuery query, HoldAnswer answer) override {
    std::unique_lock lock(mutex_);
    if (holds_.size() >= kMostHoldsWaiting) return false;
    const std::uint64_t request = ++last_hold_;
    holds_.emplace(request, std::move(answer));
    lock.unlock();
    inbox_.PutFirst(core::HoldAsked{request, std::move(path.key), path.job, std::move(query)});
    return true;
  }

 private:
  // The wall clock as it was at the start, moving steadily since, so that a step cannot fire
  // timers.
  Time Now() const {
    return started_on_wall_ + std::chrono::duration_cast<Duration>(Clock::now() - started_);
  }

  void Step(const core::Event& event) {
    for (core::Action& action : core_.Step(event, Now())) {
      std::visit([&](auto& what) { Dispatch(std::move(what)); }, action);
    }
  }

  void Loop() {
    Time census_due;
    std::string told_stall;
    while (true) {
      const core::Event event = inbox_.Take(core_.NextTick() - Now()).value_or(core::Tick{});
      if (ending_) return;
      if (std::string stall = resources_.health.SlurmStall(); stall != told_stall) {
        told_stall = stall;
        Step(core::SlurmStalled{std::move(stall)});
      }
      Step(event);
      recovered_ = core_.Recovered();
      if (const Time began = Now(); began >= census_due) {
        resources_.metrics.SetCensus(core_.TakeCensus());
        census_due = began + std::clamp<Duration>((Now() - began) * kRestPerCensus,
                                                  kBetweenCensuses, kLongestBetweenCensuses);
      }
    }
  }

  // Work of one kind never waits behind work of another: a binding, say, behind 5,000 conditions.
  template <typename Action>
  WorkerPool& PoolFor() {
    using namespace core;
    if (kIsOneOf<Action, SubmitJob, TestJob, RetestJob>) return submissions_;
    if (kIsOneOf<Action, LookUpName>) return look_ups_;
    if (kIsOneOf<Action, ListJobs, ReadCluster>) return slurm_polls_;
    if (kIsOneOf<Action, RegisterNode, DeleteNode>) return registrations_;
    if (kIsOneOf<Action, ReadJob, ReadParent, EndJob, MarkLoan, DrainNode, UndrainNode>)
      return slurm_control_;
    if (kIsOneOf<Action, BindPod, LimitPod, PrepareDevices>) return bindings_;
    if (kIsOneOf<Action, ExplainPod, ReplacePod, SetNodeCondition, CheckOrphans>)
      return conditions_;
    return kube_control_;
  }

  template <typename Action>
  void Dispatch(Action action) {
    PoolFor<Action>().Post([this, action = std::move(action)] {
      if constexpr (calls::ForSlurm<Action>) {
        inbox_.Put(calls::Perform(slurm_, action));
      } else if constexpr (calls::ForKubernetes<Action>) {
        auto answer = calls::Perform(api_, action);
        Count(answer);
        inbox_.Put(std::move(answer));
      } else {
        api_.Perform(action);
      }
    });
  }

  void Dispatch(core::ExcludeNodes action) { UpdateAsOwner(std::move(action)); }
  void Dispatch(core::ExtendJob action) { UpdateAsOwner(std::move(action)); }
  void Dispatch(core::AmendJob action) { UpdateAsOwner(std::move(action)); }

  // Slurm may throttle the job's owner.
  template <typename Action>
  void UpdateAsOwner(Action action) {
    const std::uint32_t owner = action.job.owner;
    updates_.Post(
        owner, [this, action = std::move(action)] { inbox_.Put(calls::Perform(slurm_, action)); });
  }

  // An event costs the API server as much as a binding, so in a burst it lets the bindings go
  // first.
  void Dispatch(core::RecordEvent event) {
    // Why a pod waits stands in its condition too, but only an event tells how it ended.
    const std::size_t room = kMostEventsWaiting * (event.is_ending ? 2 : 1);
    if (records_.Unfinished() >= room) return resources_.metrics.CountDroppedEvent();
    records_.Post([this, event = std::move(event), happened = Now()] {
      while (submissions_.Unfinished() + bindings_.Unfinished() > 1 && !ending_ &&
             Now() < happened + kLongestEventDelay) {
        std::this_thread::sleep_for(Duration(50));
      }
      api_.Record(event, happened);
    });
  }

  void Dispatch(core::Report report) {
    Log(report.level, report.what, report.fields);
    resources_.metrics.CountDecision(report.what);
  }

  void Dispatch(const core::CountUse& count) { resources_.metrics.CountUse(count); }

  void Dispatch(core::AnswerHold hold) {
    std::unique_lock lock(mutex_);
    const auto answer = holds_.extract(hold.request);
    lock.unlock();
    // Without the lease, what the core knows may be out of date.
    answer.mapped()(resources_.leading() ? hold : core::AnswerHold());
  }

  void Count(const auto&) {}
  void Count(const core::BindAnswered& answer) {
    if (answer.result) resources_.metrics.CountBinding(Now() - answer.asked.first_seen);
  }
  template <typename Answer>
    requires kIsOneOf<Answer, core::PodEvicted, core::PodReplaced>
  void Count(const Answer& answer) {
    if (answer.result)
      resources_.metrics.CountEviction(std::string(EventReasonOf(answer.asked.reason.cause)));
  }

  TermResources resources_;
  const Clock::time_point started_ = Clock::now();
  const Time started_on_wall_ =
      std::chrono::time_point_cast<Duration>(std::chrono::system_clock::now());
  core::Core core_;
  std::atomic<bool> recovered_ = false;

  std::atomic<bool> ending_ = false;
  Inbox inbox_{kMostChangesWaiting};
  std::mutex mutex_;  // For the holds.
  std::uint64_t last_hold_ = 0;
  std::unordered_map<std::uint64_t, HoldAnswer> holds_;

  // Last, so that they have stopped before anything that they use is destroyed.
  MeteredSlurm slurm_{resources_};
  ApiServer api_{resources_};
  WorkerPool submissions_{core::kMostSubmissionsInFlight};
  WorkerPool look_ups_{2};
  WorkerPool slurm_control_{3};
  WorkerPool slurm_polls_{2};
  WorkerPool registrations_{1};
  Lanes updates_{4};
  WorkerPool bindings_{8};
  WorkerPool kube_control_{4};
  WorkerPool conditions_{2};
  WorkerPool records_{1};
  std::optional<Watches> watches_;
  std::jthread loop_;
};

}  // namespace

std::unique_ptr<Term> Term::Start(TermResources resources) {
  return std::make_unique<RunningTerm>(std::move(resources));
}

}  // namespace berth::runtime
