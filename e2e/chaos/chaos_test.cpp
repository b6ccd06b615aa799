// Pods and batch jobs come and go while components die and links are cut. `./dev chaos` runs this.

#include <gmock/gmock.h>

#include <algorithm>
#include <filesystem>
#include <iostream>
#include <random>
#include <regex>
#include <thread>

#include "e2e/chaos/audit.h"
#include "e2e/support/fixture.h"

namespace berth::e2e {
namespace {

using Clock = std::chrono::steady_clock;
using std::chrono::seconds;
using testing::IsEmpty;

constexpr int kNodeCpus = 8;
constexpr std::size_t kMostJobs = 14;
constexpr std::size_t kMostPods = 30;

int Setting(const char* name, int otherwise) {
  const char* value = std::getenv(name);
  return value == nullptr ? otherwise : std::stoi(value);
}

struct Fault {
  std::string what;
  Words begin;  // Arguments of ./dev.
  std::vector<Words> end;
};

Fault Killed(const std::string& name) {
  return {"kill " + name, {"kill", name}, {{"start", name}}};
}

Fault Paused(const std::string& name) {
  return {"pause " + name, {"pause", name}, {{"resume", name}}};
}

Fault Cut(const std::string& what, const std::string& hook, const std::string& match) {
  return {"cut " + what,
          {"exec", "nft",
           "add table ip cut; add chain ip cut c { type filter hook " + hook +
               " priority 0; }; add rule ip cut c " + match + " drop"},
          {{"exec", "nft", "delete table ip cut"}}};
}

std::vector<Fault> Faults(const std::string& node) {
  return {
      Killed("scheduler"),
      Killed("scheduler2"),
      Paused("scheduler"),
      Paused("scheduler2"),
      // Killed outright it forgets its newest jobs, and no scheduler can answer for those.
      {"stop slurmctld", {"stop", "slurmctld"}, {{"start", "slurmctld"}}},
      Paused("slurmctld"),
      {"reconfigure", {"exec", "scontrol", "reconfigure"}, {}},
      Killed("slurmdbd"),
      Killed("munge"),
      Paused("munge"),
      Killed("apiserver"),
      Paused("etcd"),
      Killed("kubelet-" + node),
      Paused("kubelet-" + node),
      Killed("slurmd-" + node),
      Cut("the first replica from the API server", "output", "ip daddr 127.0.1.1"),
      Cut("both replicas from the API server", "output", "ip daddr { 127.0.1.1, 127.0.1.2 }"),
      Cut("the nodes from the hold endpoint", "input", "tcp dport { 8081, 8091 }"),
      Cut(node + " from the API server", "input",
          "ip saddr 10.77.0.1" + node.substr(1) + " tcp dport 443"),
  };
}

class Chaos : public ClusterTest {
 protected:
  int Between(int low, int high) { return low + static_cast<int>(random_() % (high - low + 1)); }

  // Commands may fail, or hang, in a fault. One that failed may have taken effect all the same.
  static Output Attempt(const Words& command, const std::string& input = "") {
    return TryExec(Concat({"timeout", "3"}, command), input);
  }

  void CreatePod(bool pooled) {
    const std::string name = "pod-" + std::to_string(++count_);
    const int millicpus = pooled ? 350 * Between(1, 4) : 2000 * Between(1, 4);
    const std::string pod = Pulsing(Pod(name), pulses_ + "/" + name, millicpus, Between(1, 10))
                                .Sunk("user-id", std::to_string(Between(2001, 2002)))
                                .Annotate("berth.slurm/pool", pooled ? "true" : "false")
                                .Grace(3)
                                .Json();
    const Words create = {"kubectl", "-n", Namespace(), "create", "--validate=false", "-f", "-"};
    if (Attempt(create, pod).status == 0) expected_.insert(name);
  }

  void SubmitBatchJob() {
    const std::string name = "job-" + std::to_string(++count_);
    const int cpus = 4 * Between(1, 2);
    // Only in partition high does a job preempt others.
    Attempt({"sbatch", "--chdir=/tmp", "--output=/dev/null", "--no-requeue", "--job-name=" + name,
             "--cpus-per-task=" + std::to_string(cpus),
             Between(0, 1) == 0 ? "--partition=high" : "--partition=all"},
            "#!/bin/bash\n" + PulseScript(pulses_ + "/" + name, 1000 * cpus, Between(1, 3)) + "\n");
  }

  // A pool's waiting pods are not in Slurm's queue.
  std::size_t CountUnfinishedPods() const {
    const Output pods = Attempt({"kubectl", "-n", Namespace(), "get", "pods", "-oname",
                                 "--field-selector=status.phase!=Succeeded,status.phase!=Failed"});
    return Split(pods.out, '\n').size();
  }

  // The newest that has run there, or empty.
  std::string AnyPodOf(const std::string& job) const {
    Stay newest;
    for (const Stay& stay : ReadStays(pulses_)) {
      if (stay.job == job && stay.first > newest.first) newest = stay;
    }
    return newest.name;
  }

  // Events outlive their pod. A pooled pod's job does not have its name.
  std::string JobThatEvicted(const std::string& pod) const {
    for (const Object& event : Events(pod)) {
      std::smatch match;
      const std::string message = event["/message"];
      if (event["/reason"].starts_with("SlurmJob") && event["/type"] == "Warning" &&
          std::regex_search(message, match, std::regex("job ([0-9]+)"))) {
        return match[1];
      }
    }
    return "";
  }

  void Churn(bool in_fault) {
    const Words queue = Split(Attempt({"squeue", "--all", "-h", "--format=%i %j"}).out, '\n');
    const int roll = Between(0, 9);
    if (roll < 7) {
      if (queue.size() >= kMostJobs || (roll < 3 && CountUnfinishedPods() >= kMostPods)) return;
      roll < 5 ? CreatePod(/*pooled=*/roll < 3) : SubmitBatchJob();
      return;
    }
    if (queue.empty()) return;
    const Words job = Split(queue[Between(0, static_cast<int>(queue.size()) - 1)], ' ');
    if (!job[1].starts_with(Namespace() + "/")) return;
    if (roll == 7) {
      cancelled_.insert(job[0]);
      Attempt({"scancel", job[0]});
      return;
    }
    const std::string name = job[1].ends_with("/pool") ? AnyPodOf(job[0]) : Split(job[1], '/')[1];
    if (name.empty()) return;
    expected_.erase(name);
    // A kubelet that cannot hear of a forced deletion runs the pod on, unseen by anybody.
    const bool force = roll == 8 && !in_fault && std::filesystem::exists(pulses_ + "/" + name);
    Attempt(
        {"kubectl", "-n", Namespace(), "delete", "pod", name, force ? "--force" : "--wait=false"});
  }

  void ChurnFor(seconds length, bool in_fault) {
    for (const auto end = Clock::now() + length; Clock::now() < end;) {
      Churn(in_fault);
      std::this_thread::sleep_for(std::chrono::milliseconds(Between(50, 500)));  // The pace.
    }
  }

  // Each kind of fault has its turn before any has a second.
  int RunFaults(std::chrono::minutes length) {
    std::vector<Fault> deck;
    int faults = 0;
    for (const auto end = Clock::now() + length; Clock::now() < end; ++faults) {
      if (deck.empty()) deck = Faults("n" + std::to_string(Between(1, 4)));
      std::swap(deck[Between(0, static_cast<int>(deck.size()) - 1)], deck.back());
      const seconds lasting(Between(0, 3) == 0 ? Between(14, 22) : Between(1, 6));
      ChurnFor(seconds(Between(4, 8)), false);
      std::cout << deck.back().what << " for " << lasting.count() << " s" << std::endl;
      TryDev(deck.back().begin);
      ChurnFor(lasting, true);
      for (const Words& step : deck.back().end) Dev(step);
      deck.pop_back();
    }
    return faults;
  }

  void AwaitCalm() const {
    constexpr seconds kLimit{300};
    const auto finished = [](const Object& pod) {
      return pod["/status/phase"] == "Succeeded" || pod["/status/phase"] == "Failed";
    };
    Await("every pod to finish", [&] { return std::ranges::all_of(Pods(), finished); }, kLimit);
    Await("every job to end, or else it has leaked", [] { return Queue().empty(); }, kLimit);
    Await("every node to be resumed", [] { return Exec({"sinfo", "-hR"}).empty(); });
    Await("sacct to catch up", [this] {
      return std::ranges::none_of(AccountedPlaceholders(),
                                  [](const Record& job) { return job["End"] == "Unknown"; });
    });
  }

  const int seed_ = Setting("BERTH_CHAOS_SEED", 1);
  std::mt19937 random_{static_cast<unsigned>(seed_)};
  std::string pulses_;
  int count_ = 0;
  std::set<std::string> expected_;  // Pods that were made, and that this test has not deleted.
  std::set<std::string> cancelled_;
};

TEST_F(Chaos, NothingIsLeakedDuplicatedWronglyDeletedOrOverlapped) {
  pulses_ = SharedFolder() + "/" + Namespace() + "-pulses";
  std::filesystem::create_directory(pulses_);
  Start("scheduler2");
  const int faults = RunFaults(std::chrono::minutes(Setting("BERTH_CHAOS_MINUTES", 1)));
  AwaitCalm();

  for (const Object& pod : Pods()) {
    expected_.erase(pod["/metadata/name"]);
    EXPECT_EQ(pod["/status/reason"], "") << "a kubelet refused " << pod["/metadata/name"];
  }
  const std::vector<Record> jobs = AccountedPlaceholders();
  const std::vector<Stay> stays = ReadStays(pulses_);
  std::vector<Missing> missing;
  for (const std::string& name : expected_) {
    const auto stay = std::ranges::find(stays, name, &Stay::name);
    missing.push_back(
        {Namespace() + "/" + name, stay == stays.end() ? JobThatEvicted(name) : stay->job});
  }
  EXPECT_THAT(FindOverfullJobs(stays, Sacct()), IsEmpty());
  EXPECT_THAT(FindOverlaps(stays, kNodeCpus), IsEmpty());
  EXPECT_THAT(FindDuplicates(jobs), IsEmpty());
  EXPECT_THAT(FindWrongDeletions(missing, jobs, cancelled_), IsEmpty());
  const auto pods = std::ranges::count_if(stays, [](auto& stay) { return stay.name[0] == 'p'; });
  const auto pooled =
      std::ranges::count_if(stays, [](auto& stay) { return stay.millicpus < 2000; });
  EXPECT_TRUE(pooled > 0 && pods > pooled) << "both kinds of pod must run, or little is proved";
  std::cout << "chaos: seed " << seed_ << ", " << faults << " faults; " << pods << " pods ("
            << pooled << " pooled) and " << std::ssize(stays) - pods
            << " batch jobs ran; Slurm ended " << missing.size() << " pods" << std::endl;
}

}  // namespace
}  // namespace berth::e2e
