// The costs that every pod pays, with no I/O.

#include <benchmark/benchmark.h>
#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "bridge/kube/codec.h"
#include "scheduler/core/core.h"
#include "webhook/admission/review.h"

namespace berth {
namespace {

constexpr std::string_view kPod = R"({
  "metadata": {"name": "sandbox", "namespace": "default", "uid": "0", "resourceVersion": "1",
    "creationTimestamp": "2026-01-01T00:00:00Z", "labels": {"app": "sandbox"},
    "annotations": {"sunk.coreweave.com/partition": "all", "sunk.coreweave.com/user-id": "2001"}},
  "spec": {"schedulerName": "slurm-scheduler", "terminationGracePeriodSeconds": 10,
    "nodeSelector": {"zone": "a"},
    "tolerations": [{"key": "node.kubernetes.io/not-ready", "operator": "Exists"}],
    "containers": [{"name": "main", "image": "busybox:stable", "command": ["sleep", "60"],
      "resources": {"requests": {"cpu": "1", "memory": "64Mi"}}}]},
  "status": {"phase": "Pending", "qosClass": "Burstable"}})";

Pod SamplePod() { return kube::DecodePod(*kube::ParseJson(kPod)); }

// Half of the Nodes are in the pod's zone.
template <typename SetNode>
std::vector<SlurmNode> AddNodes(int count, SetNode set_node) {
  std::vector<SlurmNode> nodes;
  for (int number = 0; number < count; ++number) {
    const std::string name = fmt::format("node-{:04}", number);
    set_node(Node{.name = name,
                  .labels = {{"zone", number % 2 == 0 ? "a" : "b"}},
                  .allocatable = {{"cpu", Quantity::Whole(1024)},
                                  {"memory", Quantity::Whole(1LL << 40)},
                                  {"pods", Quantity::Whole(1024)}},
                  .ready = true});
    nodes.push_back({.name = name, .partitions = {"all"}, .cpus = 1024, .memory_mib = 1 << 20});
  }
  return nodes;
}

void DecodePod(benchmark::State& state) {
  while (state.KeepRunning()) benchmark::DoNotOptimize(SamplePod());
}
BENCHMARK(DecodePod)->Unit(benchmark::kMicrosecond);

void FilterNodes(benchmark::State& state) {
  const Config config;
  Placement placement(config);
  placement.SetSlurmNodes(AddNodes(static_cast<int>(state.range(0)),
                                   [&](const Node& node) { placement.SetNode(node); }));
  const std::vector<PodPtr> pods{std::make_shared<const Pod>(SamplePod())};
  while (state.KeepRunning()) {
    benchmark::DoNotOptimize(placement.Evaluate(pods, {.partition = "all"}, {}, true));
  }
}
BENCHMARK(FilterNodes)->Arg(5000)->Unit(benchmark::kMicrosecond);

// Takes pods through the core, answering its calls at once.
class Life {
 public:
  Life() {
    core::SlurmCluster cluster{{.epilogs = {"berth-epilog"}, .default_partition = "all"}};
    cluster.nodes = AddNodes(48, [this](const Node& node) { Step(core::ObjectChanged{node}); });
    Step(core::ObjectChanged{Namespace{sample_.ns, {}, {{"berth.slurm/users", "2001"}}}});
    Step(core::Synced{});
    Step(core::ClusterRead{1, cluster});
    Step(core::JobsListed{2, std::make_shared<const std::vector<Job>>()});
  }

  PodPtr Begin() {
    auto pod = std::make_shared<Pod>(sample_);
    pod->uid = {std::to_string(++count_)};
    Step(core::PodChanged{pod});
    return pod;
  }

  void End(const PodPtr& pod) {
    auto last = std::make_shared<Pod>(*pod);
    last->node_name = "node-0000";
    last->phase = PodPhase::kSucceeded;
    last->stop_reported = true;
    ++last->resource_version;
    Step(core::PodDeleted{pod->uid, last});
  }

  bool AllWereBound() const { return bound_ == count_; }

 private:
  void Step(const core::Event& event) {
    for (const core::Action& action : core_.Step(event, Time(Seconds(1'800'000'000)))) {
      if (const auto* submit = std::get_if<core::SubmitJob>(&action)) {
        Step(core::JobSubmitted{submit->allocation,
                                Job{.id = {count_},
                                    .state = JobState::kRunning,
                                    .user_id = submit->submission.request.user_id,
                                    .per_node = {1, 64},
                                    .nodes = {fmt::format("node-{:04}", count_ % 24 * 2)}}});
      } else if (const auto* look_up = std::get_if<core::LookUpName>(&action)) {
        Step(core::NameLookedUp{look_up->name});
      } else if (const auto* bind = std::get_if<core::BindPod>(&action)) {
        ++bound_;
        Step(core::BindAnswered{*bind});
      } else if (const auto* end = std::get_if<core::EndJob>(&action)) {
        Step(core::JobEnded{end->allocation});
      }
    }
  }

  const Config config_;
  core::Core core_{config_, "berth", HoldKey("key")};
  const Pod sample_ = SamplePod();
  std::uint32_t count_ = 0;
  std::uint32_t bound_ = 0;
};

void PodsLifeInTheCore(benchmark::State& state) {
  Life life;
  for (int running = 0; running < state.range(0); ++running) life.Begin();
  while (state.KeepRunning()) life.End(life.Begin());
  if (!life.AllWereBound()) state.SkipWithError("the core did not bind every pod");
}
BENCHMARK(PodsLifeInTheCore)->Arg(0)->Arg(10'000)->Unit(benchmark::kMicrosecond);

void AdmitPod(benchmark::State& state) {
  const Config config;
  const admission::SchedulerStatus status{Seconds(30), "all", config.scheduler.names};
  const Namespace ns{"default", {}, {{"berth.slurm/users", "2001"}}};
  const std::string body = fmt::format(
      R"({{"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": {{"uid": "0",
           "kind": {{"kind": "Pod"}}, "operation": "CREATE", "namespace": "default", "object": {}}}}})",
      kPod);
  while (state.KeepRunning()) {
    for (const auto phase : {admission::Phase::kMutate, admission::Phase::kValidate}) {
      const auto answer =
          admission::Review(phase, admission::ParseRequest(body).value(), {config, status, ns});
      if (!answer || !answer->refusal.empty()) return state.SkipWithError("the pod was refused");
    }
  }
}
BENCHMARK(AdmitPod)->Unit(benchmark::kMicrosecond);

}  // namespace
}  // namespace berth
