#include "launcher/supervisor.h"

#include <sys/wait.h>

#include <fstream>
#include <future>
#include <optional>

#include "bridge/log/log.h"
#include "bridge/threads/stop_signals.h"

namespace berth::launcher {
namespace {

using std::chrono::steady_clock;

constexpr Duration kTick{50};

class Supervisor {
 public:
  Supervisor(const Task& task, Chooser& chooser) : task_(task), chooser_(chooser) {}

  [[noreturn]] void Run() {
    if (IsSackd()) Apply(chooser_.Current());
    while (true) {
      auto asking = std::async(std::launch::async, &Chooser::Refresh, &chooser_);
      WaitUntil([&] { return asking.wait_for(Duration(0)) == std::future_status::ready; });
      const Result<void> answered = asking.get();
      Report(answered);
      Apply(chooser_.Current());
      if (IsSackd()) std::ofstream(task_.sackd_folder / "ready").flush();
      const auto next = steady_clock::now() + task_.ask_every / (answered ? 1 : 3);
      WaitUntil([&] { return task_.follows && steady_clock::now() >= next; });
    }
  }

 private:
  bool IsSackd() const { return !task_.sackd_folder.empty(); }

  void Report(const Result<void>& answered) {
    const std::string problem = answered ? "" : answered.error();
    if (std::exchange(last_problem_, problem) == problem || problem.empty()) return;
    Log(LogLevel::kError, "no build gets an answer from Slurm's controller",
        {{"error", problem}, {"fix", chooser_.Advice()}});
  }

  void Apply(const Choice& choice) {
    if (running_ == choice) return;
    if (task_.follows) {
      Log(LogLevel::kInfo, running_ ? "the controller has changed; starting again" : "launching",
          {{"program", task_.words.at(0)}, {"slurm", choice.build.Release()}});
    }
    StopChild();
    running_ = choice;
    ClientConf conf = choice.conf;
    const auto socket = task_.sackd_folder / "sack.socket";
    if (IsSackd()) {
      // It calls nobody, and with TLS it would want a certificate of its own.
      for (const char* key : {"TLSType", "TLSParameters"}) conf.Set(key, "");
      std::filesystem::remove(socket);
    }
    invocation_.emplace(choice.build, std::move(conf), task_.words);
    const auto child = StartProgram(invocation_->command());
    if (!child) {
      Log(LogLevel::kError, "cannot launch",
          {{"error", invocation_->command().words.at(0) + " " + child.error()}});
      std::_Exit(1);
    }
    child_ = *child;
    if (IsSackd()) WaitUntil([&] { return exists(socket); });
  }

  // Ends the process instead, if the child ends or a signal comes.
  void WaitUntil(const std::function<bool()>& condition) {
    while (!condition()) {
      if (signals_.ArriveWithin(kTick)) std::_Exit(StopChild());
      if (const auto status = Reap(WNOHANG)) std::_Exit(*status);
    }
  }

  int StopChild() {
    if (child_) kill(*child_, SIGTERM);
    return Reap(0).value_or(0);
  }

  // Its status as a shell would give it, once it has ended.
  std::optional<int> Reap(int options) {
    int status = 0;
    if (!child_ || waitpid(*child_, &status, options) <= 0) return std::nullopt;
    child_.reset();
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  }

  const StopSignals signals_;
  const Task& task_;
  Chooser& chooser_;
  std::optional<Choice> running_;
  std::optional<Invocation> invocation_;
  std::optional<pid_t> child_;
  std::string last_problem_;
};

}  // namespace

void Supervise(const Task& task, Chooser& chooser) { Supervisor(task, chooser).Run(); }

}  // namespace berth::launcher
