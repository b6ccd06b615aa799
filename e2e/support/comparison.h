#pragma once

// For tests that compare Berth with the real kube-scheduler on random objects.

#include <fcntl.h>
#include <sched.h>
#include <unistd.h>

#include <map>
#include <mutex>
#include <nlohmann/json.hpp>
#include <random>
#include <set>
#include <thread>

#include "bridge/http/server.h"
#include "e2e/support/fixture.h"

namespace berth::e2e {

using nlohmann::json;
using Names = std::set<std::string>;

inline json List(json first) { return json::array({std::move(first)}); }

inline json Items(const std::string& path) { return json::parse(ApiGet(path)["/items"]); }

inline void CreateAll(const json& items) {
  const json list = {{"apiVersion", "v1"}, {"kind", "List"}, {"items", items}};
  Exec({"kubectl", "create", "--validate=false", "-f", "-"}, list.dump());
}

class Dice {
 public:
  explicit Dice(unsigned seed) : random_(seed) {}

  int Below(std::size_t bound) { return static_cast<int>(random_() % bound); }
  bool Chance(int percent) { return Below(100) < percent; }
  std::string Pick(std::initializer_list<const char*> all) {
    return all.begin()[Below(all.size())];
  }

 private:
  std::mt19937 random_;
};

// kube-scheduler tells its extender which Nodes passed every filter. This one refuses them all, so
// no pod is bound and each is judged against the same cluster.
class Extender {
 public:
  Extender() {
    // A socket stays in the network of the thread that made it.
    std::thread([this] {
      const std::string pid = Split(ReadFile(StateFolder() + "/run/control.pid"), ' ').at(0);
      const int network = open(("/proc/" + pid + "/ns/net").c_str(), O_RDONLY | O_CLOEXEC);
      const bool entered = setns(network, CLONE_NEWNET) == 0;
      close(network);
      if (!entered) return;
      auto server = http::Server::Start(
          {.listen = "127.0.0.1:0", .max_body_bytes = 1 << 20},
          [this](const http::Request& request, const http::Reply& reply) { reply(Note(request)); });
      if (server) server_ = std::move(*server);
    }).join();
    if (!server_) throw Failure("cannot listen on the loopback of the cluster's control host");
  }

  std::string SchedulerConfig() const {
    return R"(
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
leaderElection: {leaderElect: false}
clientConnection: {qps: 1000, burst: 1000, kubeconfig: )" +
           StateFolder() + R"(/kube-scheduler.kubeconfig}
extenders: [{filterVerb: filter, nodeCacheCapable: true, httpTimeout: 60s, urlPrefix: "http://127.0.0.1:)" +
           std::to_string(server_->Port()) + "\"}]";
  }

  // kube-scheduler does not call when no Node is left.
  Names FeasibleFor(const std::string& uid) {
    const std::lock_guard lock(mutex_);
    return feasible_[uid];
  }

 private:
  http::Response Note(const http::Request& request) {
    const json call = json::parse(request.body);
    const std::lock_guard lock(mutex_);
    feasible_[call.at("Pod").at("metadata").at("uid")] = call.at("NodeNames").get<Names>();
    return {.body = R"({"NodeNames": []})", .content_type = "application/json"};
  }

  std::mutex mutex_;
  std::map<std::string, Names> feasible_;
  std::unique_ptr<http::Server> server_;
};

}  // namespace berth::e2e
