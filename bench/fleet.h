#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <thread>
#include <vector>

#include "bridge/kube/client.h"

namespace berth::bench {

using Clock = std::chrono::steady_clock;

struct Subject {
  std::string scheduler_name = "slurm-scheduler";
  std::string ns = "default";
  std::string partition;
  std::string user_id;
  std::string cpu = "1";
  bool pooled = false;
  std::size_t gang_size = 0;  // The pods are those of one Job, which no controller may run.
  std::string bind_to;        // The floor: the driver binds each pod to this Node itself.
  bool no_kubelets = false;   // The driver reports each pod's end, as its kubelet would.
};

// The pods of one measurement, and when a watch showed each to be bound. A call that fails, or
// waits for five minutes, throws: a figure from a broken run is worth nothing.
class Fleet {
 public:
  Fleet(kube::Client& client, Subject subject);

  // Returns the pod's number.
  std::size_t Create(const std::string& script = "sleep 3600");
  void End(std::size_t pod);
  void EndAll();

  struct Sighting {
    Clock::time_point created;
    std::optional<Clock::time_point> bound;
    std::optional<Clock::time_point> running;
    std::optional<Clock::time_point> finished;
    std::string job;
  };
  using Stage = std::optional<Clock::time_point> Sighting::*;
  Sighting Await(std::size_t pod, Stage stage);

  std::string PathOf(std::size_t pod) const;

 private:
  std::string NameOf(std::size_t pod) const;
  nlohmann::json Manifest(const std::string& script) const;
  void CreateJob();
  kube::Response Send(const kube::Request& request);
  void See(const nlohmann::json& pod);

  kube::Client& client_;
  const Subject subject_;
  const std::string run_;
  std::string job_uid_;
  std::mutex mutex_;
  std::condition_variable list_read_;
  std::deque<std::condition_variable> seen_;  // One a pod, so that only its waiter wakes.
  std::deque<Sighting> pods_;
  bool listed_ = false;
  std::jthread watch_;
};

// Calls `work` with each number below `count`, in order, from several threads.
void InParallel(std::size_t count, int threads, const std::function<void(std::size_t)>& work);

}  // namespace berth::bench
