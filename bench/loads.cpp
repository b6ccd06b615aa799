#include "bench/loads.h"

#include <future>

#include "bridge/slurm/slurm.h"

namespace berth::bench {
namespace {

using Sighting = Fleet::Sighting;

constexpr int kCreators = 8;
constexpr Duration kBetweenPods{20};
constexpr Seconds kChurnLifetime{2};

double Milliseconds(Clock::duration time) {
  return std::chrono::duration<double, std::milli>(time).count();
}

double TimeToBind(Fleet& fleet, std::size_t pod) {
  const Sighting seen = fleet.Await(pod, &Sighting::bound);
  return Milliseconds(*seen.bound - seen.created);
}

JobId JobOnceRunning(Fleet& fleet, std::size_t pod) {
  return {static_cast<std::uint32_t>(std::stoul(fleet.Await(pod, &Sighting::running).job))};
}

bool HoldsNode(slurm::Slurm& slurm, JobId id) {
  const auto job = slurm.ReadJob(id);
  if (!job) throw std::runtime_error("Slurm: " + job.error().message);
  return *job && (!(*job)->Ended() || (*job)->completing);
}

}  // namespace

Samples Latency(Fleet& fleet, std::size_t count) {
  const std::size_t warm_up = count / 10;
  Samples samples;
  for (std::size_t made = 0; made < warm_up + count; ++made) {
    const double sample = TimeToBind(fleet, fleet.Create());
    if (made >= warm_up) samples.push_back(sample);
    std::this_thread::sleep_for(kBetweenPods);
  }
  return samples;
}

Samples Lone(Fleet& fleet, std::size_t count) {
  Samples samples;
  while (samples.size() < count) {
    const std::size_t pod = fleet.Create("true");
    samples.push_back(TimeToBind(fleet, pod));
    fleet.Await(pod, &Sighting::finished);
  }
  return samples;
}

Samples Burst(Fleet& fleet, std::size_t count) {
  const auto began = Clock::now();
  InParallel(count, kCreators, [&](std::size_t) { fleet.Create(); });
  Clock::time_point last = began;
  for (std::size_t pod = 0; pod < count; ++pod) {
    last = std::max(last, *fleet.Await(pod, &Sighting::bound).bound);
  }
  return {static_cast<double>(count) * 1000 / Milliseconds(last - began)};
}

// Each pod is timed from its moment, whatever became of the others, so a stall cannot hide. A
// thread for each pod would cost a small machine more than the scheduler does.
Samples Churn(Fleet& fleet, std::size_t count, int rate) {
  const auto between = Clock::duration(Seconds(1)) / rate;
  const auto began = Clock::now() + Seconds(1);
  std::vector<std::promise<std::size_t>> pods(count);
  const std::jthread starts([&] {
    InParallel(count, kCreators, [&](std::size_t turn) {
      std::this_thread::sleep_until(began + between * turn);
      try {
        pods[turn].set_value(fleet.Create());
      } catch (const std::runtime_error&) {
        pods[turn].set_exception(std::current_exception());
      }
    });
  });
  Samples samples(count);
  InParallel(count, kCreators, [&](std::size_t turn) {
    const auto due = began + between * turn;
    std::this_thread::sleep_until(due + kChurnLifetime + between / 2);
    const std::size_t pod = pods[turn].get_future().get();
    samples[turn] = Milliseconds(*fleet.Await(pod, &Sighting::bound).bound - due);
    fleet.End(pod);
  });
  return samples;
}

Samples Backlog(Fleet& fleet, std::size_t count) {
  InParallel(count, kCreators, [&](std::size_t) { fleet.Create(); });
  return {};
}

Samples Release(Fleet& fleet, std::size_t count) {
  const auto slurm = slurm::Open();
  Samples samples;
  while (samples.size() < count) {
    const std::size_t pod = fleet.Create("sleep 1");
    const JobId job = JobOnceRunning(fleet, pod);
    const auto finished = *fleet.Await(pod, &Sighting::finished).finished;
    while (HoldsNode(*slurm, job)) std::this_thread::sleep_for(Duration(2));
    samples.push_back(Milliseconds(Clock::now() - finished));
  }
  return samples;
}

Samples Cancel(Fleet& fleet, kube::Client& client, std::size_t count) {
  const auto slurm = slurm::Open();
  Samples samples;
  while (samples.size() < count) {
    const std::size_t pod =
        fleet.Create("trap 'echo term; sleep 1; exit' TERM; sleep 3; echo ready; sleep 60 & wait");
    const JobId job = JobOnceRunning(fleet, pod);
    std::optional<std::chrono::system_clock::time_point> cancelled;
    std::optional<Time> signalled;
    std::string log;
    // The kubelet can pass a line on a second late, so its own stamp counts, by the node's clock.
    const auto on_output = [&](std::string_view data) {
      log += data;
      if (log.ends_with(" term\n")) {
        const std::string last = log.substr(log.find('\n') + 1);
        signalled = ParseTime(last.substr(0, last.find(' ')));
        return false;
      }
      if (cancelled) return true;
      cancelled = std::chrono::system_clock::now();
      return slurm->Cancel(job).has_value();
    };
    client.Stream(fleet.PathOf(pod) + "/log?follow=true&timestamps=true", on_output, {});
    if (!signalled) throw std::runtime_error("the pod did not report SIGTERM");
    samples.push_back(Milliseconds(*signalled - *cancelled));
  }
  return samples;
}

}  // namespace berth::bench
