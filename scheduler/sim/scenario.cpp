#include "scheduler/sim/scenario.h"

#include <cstdlib>

#include "scheduler/sim/promises.h"

namespace berth::sim {

Scenario::Scenario(Site site)
    : timeline(1, std::getenv("BERTH_TRACE") != nullptr), world(timeline, std::move(site)) {
  berth.keeps_actions = true;
  berth.Start();
  Wait(Seconds(1));
}

void Scenario::Wait(Duration length) {
  const auto over = std::make_shared<bool>(false);
  timeline.After(length, [over] { *over = true; });
  while (!*over) {
    timeline.RunNext();
    CheckAfterStep(world);
  }
}

void Scenario::Await(const std::string& what, const std::function<bool()>& holds) {
  for (const Time deadline = timeline.Now() + Seconds(600); !holds(); Wait(Duration(20))) {
    if (timeline.Now() > deadline) throw std::runtime_error("waited in vain for " + what);
  }
}

void Scenario::AwaitBound(const LifePtr& pod) {
  Await(pod->pod.name + " to be bound", [&] { return pod->job != nullptr; });
}

void Scenario::AwaitGone(const LifePtr& pod) {
  Await(pod->pod.name + " to go", [&] { return !pod->exists && !pod->running; });
}

void Scenario::AwaitEnd(const JobPtr& job) {
  Await("a job to end", [&] { return job->job.Ended() && !job->job.completing; });
}

WaitRecord Scenario::AwaitTold(const LifePtr& pod, const std::string& text) {
  Await(pod->pod.name + " to be told: " + text, [&] {
    return !pod->pod.wait_record.empty() && pod->pod.unscheduled_message.find(text) != text.npos;
  });
  return ReadWaitRecord(pod->pod).value();
}

void Scenario::AwaitEvent(const LifePtr& pod, const std::string& text) {
  Await(pod->pod.name + " to get the event: " + text, [&] {
    return std::ranges::any_of(
        pod->events, [&](const std::string& event) { return event.find(text) != text.npos; });
  });
}

void Scenario::AwaitEmpty() {
  Await("nothing to be left", [&] { return Leftovers(world).empty() && berth.Idle(); });
}

LifePtr Scenario::Run(const Pod& pod) {
  const LifePtr life = Create(pod);
  AwaitBound(life);
  Wait(Seconds(3));
  return life;
}

std::vector<LifePtr> Scenario::CreateMany(int count, PodBuilder shape) {
  std::vector<LifePtr> pods;
  while (std::ssize(pods) < count) {
    pods.push_back(Create(shape.Named(fmt::format("pod-{}", kubernetes.all_pods.size()))));
  }
  return pods;
}

std::vector<LifePtr> Scenario::CreateGang(const std::string& gang, int size, PodBuilder shape) {
  kubernetes.owners[gang].quorum.size = size;
  std::vector<LifePtr> members;
  for (int rank = 0; rank < size; ++rank) {
    members.push_back(Create(shape.Named(fmt::format("{}-{}", gang, rank)).InGang(gang, rank)));
  }
  return members;
}

std::vector<LifePtr> Scenario::RunGang(const std::string& gang, int size, const PodBuilder& shape) {
  const std::vector<LifePtr> members = CreateGang(gang, size, shape);
  for (const LifePtr& member : members) AwaitBound(member);
  Wait(Seconds(3));
  return members;
}

JobPtr Scenario::Sbatch(std::uint32_t cpus, std::uint32_t nodes) {
  const JobPtr job =
      slurm.Submit({.request = {.min_nodes = nodes, .max_nodes = nodes, .cpus = cpus},
                    .kind = PlaceholderKind::kBatch});
  Await("a native job to start", [&] { return job->job.state == JobState::kRunning; });
  return job;
}

void Scenario::WhileBerthIsDown(const std::function<void()>& what) {
  berth.Crash();
  world.disturbed_until = Time::max() - Seconds(3600);
  what();
  world.disturbed_until = timeline.Now();
  berth.Start();
}

void Scenario::Refuse(Write write, const std::string& words) {
  world.refusals[write] = words;
  // The promises that need this write cannot be kept.
  if (write == Write::kDelete || write == Write::kDrain)
    world.DisturbUntil(timeline.Now() + Seconds(600));
}

}  // namespace berth::sim
