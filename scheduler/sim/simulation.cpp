#include "scheduler/sim/simulation.h"

#include <set>

#include "scheduler/sim/mischief.h"
#include "scheduler/sim/promises.h"

namespace berth::sim {
namespace {

constexpr int kMischiefsPerRun = 50;
constexpr Seconds kTimeToExplain{30};
constexpr Seconds kTimeToCleanUp{900};

class Simulation {
 public:
  Simulation(std::uint64_t seed, bool trace) : world_(seed, trace) {}

  Coverage Run() {
    Timeline& timeline = world_.timeline;
    berth_.Start();
    for (int count = 0; count < kMischiefsPerRun; ++count) {
      RunFor(timeline.UpTo(timeline.Percent(30) ? Duration(20) : Seconds(4)));
      MakeMischief(world_, berth_);
    }
    RunFor(Seconds(1));
    timeline.Trace("the faults end");
    if (std::exchange(world_.fault_percent, 0) > 0) {
      world_.disturbed_until = std::max(world_.disturbed_until, timeline.Now() + Seconds(25));
    }
    RunFor(std::max(world_.disturbed_until - timeline.Now(), Duration(0)) + kTimeToExplain);
    CheckWaitingPodsSayWhy(world_);
    CleanUp();
    return Covered();
  }

 private:
  void RunFor(Duration length) {
    bool over = false;
    world_.timeline.After(length, [&] { over = true; });
    for (; !over; ++steps_) {
      world_.timeline.RunNext();
      CheckAfterStep(world_);
    }
  }

  // A pod is deleted only once it has run, or has said that it cannot, so one that Berth has
  // forgotten is left over.
  void CleanUp() {
    const Time deadline = world_.timeline.Now() + kTimeToCleanUp;
    for (std::string left; !(left = Leftovers(world_)).empty() || !berth_.Idle();) {
      if (world_.timeline.Now() > deadline) {
        throw BrokenPromise(3, "left over:" + (left.empty() ? " the core's own state" : left));
      }
      for (const auto& [uid, life] : std::map(world_.kubernetes.pods)) {
        const std::string& message = life->pod.unscheduled_message;
        const bool hopeless = message.starts_with("Waiting for the rest of the gang") ||
                              (life->parent && life->parent->job.Ended());
        if (life->exists && (life->job || hopeless)) world_.kubernetes.Delete(life);
      }
      RunFor(Seconds(2));
    }
  }

  Coverage Covered() const {
    std::set<PodUid> bound;
    Coverage coverage{.steps = steps_};
    for (const auto& [pod, deleted] : world_.kubernetes.history) {
      if (pod->node_name.empty() || !bound.insert(pod->uid).second) continue;
      ++(pod->controller ? coverage.gang_bindings : coverage.bindings);
    }
    return coverage;
  }

  World world_;
  Replica berth_{world_};
  int steps_ = 0;
};

}  // namespace

Result<Coverage> Simulate(std::uint64_t seed, bool trace) {
  try {
    return Simulation(seed, trace).Run();
  } catch (const std::exception& failure) {
    return Fail(fmt::format("seed {}: {}", seed, failure.what()));
  }
}

}  // namespace berth::sim
