#include "scheduler/sim/simulation.h"

#include "bridge/policy/text.h"
#include "scheduler/sim/economy.h"
#include "scheduler/sim/gang_promises.h"
#include "scheduler/sim/mischief.h"
#include "scheduler/sim/parent_promises.h"
#include "scheduler/sim/pool_promises.h"
#include "scheduler/sim/progress.h"
#include "scheduler/sim/promises.h"

namespace berth::sim {
namespace {

constexpr int kMischiefsPerRun = 60;
constexpr Seconds kTimeToExplain{30};
constexpr Seconds kTimeToCleanUp{900};

Site SiteByChance(Timeline& timeline) {
  Site site{.guarded = timeline.Percent(70),
            .has_prolog = timeline.Percent(30),
            .min_job_age = Seconds(timeline.Percent(50) ? 5 : 300),
            .max_job_id = timeline.Percent(30) ? 16U : 1000U};
  site.whole_cores = timeline.Percent(20);
  site.reports_prolog = site.guarded || timeline.Percent(50);
  site.hides_failed_starts = timeline.Percent(50);
  site.dra = timeline.Percent(40);
  site.agent = timeline.Percent(50);
  site.pools = timeline.Percent(40);
  site.limits_rate = timeline.Percent(20);
  Config& config = site.config;
  if (timeline.Percent(15)) config.placeholder.kind = PlaceholderKind::kBatch;
  if (timeline.Percent(25)) config.scheduler.poll_interval = Seconds(3);
  if (timeline.Percent(50)) config.scheduler.node_wait_timeout = Seconds(5);
  if (timeline.Percent(25)) config.scheduler.orphan_job_sweep.interval = Seconds(1);
  config.gpus.index_order = GpuOrder::kPci;
  config.nodes.sync_cordon = timeline.Percent(30);
  config.gang_all_jobs = timeline.Percent(30);
  site.services = timeline.Percent(40);
  if (site.services) {
    config.grace = {timeline.Percent(50) ? OverKillWait::kHold : OverKillWait::kShorten,
                    Seconds(60)};
  }
  // A gang of three must find enough nodes of one kind.
  if (timeline.Percent(30)) site.external_nodes = timeline.Percent(30) ? 1 : timeline.Between(3, 4);
  site.has_partitions = site.external_nodes == 0 && timeline.Percent(50);
  config.nodes.external = site.external_nodes > 0;
  return site;
}

class Simulation {
 public:
  Simulation(std::uint64_t seed, bool trace) : timeline_(seed, trace) {}

  Coverage Run() {
    // In one run of three the network is bad throughout. The others have spells of it.
    if (timeline_.Percent(33)) SpoilNetwork(world_, Seconds(3600));
    const Time began = timeline_.Now();
    world_.kubernetes.pods_finish = true;
    berth_.Start();
    for (int count = 0; count < kMischiefsPerRun; ++count) {
      RunFor(timeline_.UpTo(timeline_.Percent(30) ? Duration(20) : Seconds(4)));
      MakeMischief(world_, berth_);
    }
    RunFor(Seconds(1));
    if (world_.faulty_until >= began + Seconds(3600)) {
      world_.faulty_until = timeline_.Now();
      world_.disturbed_until = timeline_.Now() + kLongestOutage;
    }
    timeline_.Trace("the faults end");
    world_.kubernetes.pods_finish = false;
    RunFor(std::max(world_.disturbed_until - timeline_.Now(), Duration(0)) + kTimeToExplain);
    CheckWaitingPodsSayWhy(world_);
    Progress progress(world_);
    const auto run_for = [this](Duration length) { RunFor(length); };
    while (progress.Advance()) RunFor(Seconds(2));
    // These two checks take long, and so only some runs have them.
    if (timeline_.Percent(10)) CheckCostOfRest(world_, berth_, run_for);
    progress.RemoveObstacles();
    while (progress.Advance()) RunFor(Seconds(2));
    AwaitEmpty();
    CheckCostOfRun(berth_, kMischiefsPerRun + static_cast<int>(world_.kubernetes.all_pods.size()));
    if (timeline_.Percent(5)) CheckCostOfArrivals(world_, berth_, run_for);
    return Covered();
  }

 private:
  void RunFor(Duration length) {
    bool over = false;
    timeline_.After(length, [&] { over = true; });
    while (!over) {
      timeline_.RunNext();
      CheckAfterStep(world_);
      ++steps_;
    }
  }

  void AwaitEmpty() {
    const Time deadline = timeline_.Now() + kTimeToCleanUp;
    for (std::string left; !(left = Leftovers(world_)).empty() || !berth_.Idle();) {
      if (timeline_.Now() > deadline) {
        throw BrokenPromise(3, "left over:" + (left.empty() ? " the core's own state" : left));
      }
      RunFor(Seconds(2));
    }
  }

  Coverage Covered() const {
    Coverage coverage{.steps = steps_};
    for (const auto& [uid, life] : world_.kubernetes.all_pods) {
      if (life->job) ++(life->pod.controller ? coverage.gang_bindings : coverage.bindings);
      if (life->job && IsPieceOfPool(*life->job)) ++coverage.pooled_bindings;
      if (life->job && life->job->job.external) ++coverage.external_bindings;
      if (life->job && SharesNodes(*life->job)) ++coverage.sharing_members;
      if (life->job && life->job->whole.size() > 1) ++coverage.unlike_members;
      if (life->job && life->parent) {
        const bool may_leave =
            ValueOf(life->pod.annotations, names::kParentPlacement) == "anywhere";
        ++(IsInside(*life) ? coverage.sandboxes_inside
           : may_leave     ? coverage.sandboxes_anywhere
                           : coverage.sandboxes_beside);
      }
      if (life->job && life->pod.labels.contains(names::kPodGroup) &&
          life->job->held_for.value == uid.value) {
        ++coverage.members_beyond_minimum;
      }
      const auto has_event = [&](std::string_view words) {
        return std::ranges::any_of(life->events,
                                   [&](auto& it) { return text::Mentions(it, {words}); });
      };
      coverage.gangs_started_anew += has_event("GangNotBound") ? 1 : 0;
      coverage.edited_bindings += life->job && life->was_edited ? 1 : 0;
      coverage.replacements += has_event("ReplacedBeforeTimeLimit") ? 1 : 0;
      coverage.shortened_stops += has_event("of its grace period") ? 1 : 0;
      coverage.pinned_bindings += life->cores.empty() ? 0 : 1;
      if (life->job && IsPieceOfPool(*life->job) && !life->devices.empty())
        ++coverage.pooled_gpu_bindings;
      coverage.devices += static_cast<int>(life->devices.size());
    }
    return coverage;
  }

  Timeline timeline_;
  World world_{timeline_, SiteByChance(timeline_)};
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
