#include "scheduler/runtime/term.h"

#include <algorithm>
#include <unordered_map>

#include "bridge/threads/worker_pool.h"
#include "scheduler/calls/perform.h"
#include "scheduler/core/core.h"
#include "scheduler/core/workloads/submission_line.h"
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
  explicit RunningTerm(Context context)
      : context_(std::move(context)), core_(context_.config, context_.installation) {
    context_.leading = [this, leading = std::move(context_.leading)] {
      return !ending_ && leading();
    };
    loop_ = std::jthread([this] { Loop(); });
    watches_.emplace(context_,
                     [this](core::Event event) { inbox_.PutWhenThereIsRoom(std::move(event)); });
  }

  ~RunningTerm() override {
    ending_ = true;
    inbox_.Close();
    loop_.join();
    watches_.reset();
    for (WorkerPool* pool : {&submissions_, &look_ups_, &slurm_control_, &slurm_polls_,
                             &exclusions_, &bindings_, &kube_control_, &conditions_, &records_}) {
      pool->Stop();
    }
    context_.health.Forget("leader's");
    context_.metrics.SetCensus(core::Core(context_.config, "").TakeCensus());
    context_.metrics.CountUse({});
  }

  bool Recovered() const override { return recovered_; }

  bool AskHold(WorkloadKey key, JobId id, std::string started_on,
               std::function<void(bool)> answer) override {
    std::unique_lock lock(mutex_);
    if (holds_.size() >= kMostHoldsWaiting) return false;
    const std::uint64_t request = ++last_hold_;
    holds_.emplace(request, std::move(answer));
    lock.unlock();
    inbox_.PutFirst(core::HoldAsked{request, std::move(key), id, std::move(started_on)});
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
      if (std::string stall = context_.health.SlurmStall(); stall != told_stall) {
        told_stall = stall;
        Step(core::SlurmStalled{std::move(stall)});
      }
      Step(event);
      recovered_ = core_.Recovered();
      if (const Time began = Now(); began >= census_due) {
        context_.metrics.SetCensus(core_.TakeCensus());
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
    if (kIsOneOf<Action, ExcludeNodes, RegisterNode, DeleteNode>) return exclusions_;
    if (kIsOneOf<Action, ReadJob, ReadParent, EndJob, DrainNode, UndrainNode>)
      return slurm_control_;
    if (kIsOneOf<Action, BindPod, PrepareDevices>) return bindings_;
    if (kIsOneOf<Action, ExplainPod, ReplacePod, SetNodeCondition, CheckOrphan>) return conditions_;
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

  // An event costs the API server as much as a binding, so in a burst it lets the bindings go
  // first.
  void Dispatch(core::RecordEvent event) {
    if (records_.Unfinished() >= kMostEventsWaiting) return context_.metrics.CountDroppedEvent();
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
    context_.metrics.CountDecision(report.what);
  }

  void Dispatch(const core::CountUse& count) { context_.metrics.CountUse(count); }

  void Dispatch(core::AnswerHold hold) {
    std::unique_lock lock(mutex_);
    const auto answer = holds_.extract(hold.request);
    lock.unlock();
    // Without the lease, what the core knows may be out of date.
    answer.mapped()(hold.released && context_.leading());
  }

  void Count(const auto&) {}
  void Count(const core::BindAnswered& answer) {
    if (answer.result) context_.metrics.CountBinding(Now() - answer.asked.first_seen);
  }
  template <typename Answer>
  requires kIsOneOf<Answer, core::PodEvicted, core::PodReplaced>
  void Count(const Answer& answer) {
    if (answer.result)
      context_.metrics.CountEviction(std::string(EventReasonOf(answer.asked.reason.cause)));
  }

  Context context_;
  const Clock::time_point started_ = Clock::now();
  const Time started_on_wall_ =
      std::chrono::time_point_cast<Duration>(std::chrono::system_clock::now());
  core::Core core_;
  std::atomic<bool> recovered_ = false;

  std::atomic<bool> ending_ = false;
  Inbox inbox_{kMostChangesWaiting};
  std::mutex mutex_;  // For the holds.
  std::uint64_t last_hold_ = 0;
  std::unordered_map<std::uint64_t, std::function<void(bool)>> holds_;

  // Last, so that they have stopped before anything that they use is destroyed.
  MeteredSlurm slurm_{context_};
  ApiServer api_{context_};
  WorkerPool submissions_{core::kMostSubmissionsInFlight};
  WorkerPool look_ups_{2};
  WorkerPool slurm_control_{3};
  WorkerPool slurm_polls_{2};
  WorkerPool exclusions_{1};
  WorkerPool bindings_{8};
  WorkerPool kube_control_{4};
  WorkerPool conditions_{2};
  WorkerPool records_{1};
  std::optional<Watches> watches_;
  std::jthread loop_;
};

}  // namespace

std::unique_ptr<Term> Term::Start(Context context) {
  return std::make_unique<RunningTerm>(std::move(context));
}

}  // namespace berth::runtime
