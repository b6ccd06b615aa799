#pragma once

#include <string>
#include <vector>

#include "bridge/policy/plan.h"
#include "bridge/protocol/hold_proof.h"
#include "scheduler/core/base/agenda.h"
#include "scheduler/core/base/call.h"
#include "scheduler/core/base/events.h"
#include "scheduler/core/base/late_bindings.h"

namespace berth::core {

// How long after its grace period a force-deleted pod may still run: the kubelet learns late.
inline constexpr Seconds kForceDeleteMargin{10};

// What every part of the core works with: the settings, the time, and the way to ask for things.
class Context {
 public:
  Context(Config settings, std::string id, HoldKey key)
      : config(std::move(settings)), installation(std::move(id)), hold_key(std::move(key)) {}

  void BeginStep(Time now) { now_ = now; }
  std::vector<Action> EndStep() { return std::exchange(actions_, {}); }

  Time Now() const { return now_; }
  Ticket NextTicket() { return ++last_ticket_; }

  // Returns true while `time` has yet to come, and has the workload reconciled when it does.
  bool WaitUntil(const WorkloadKey& key, Time time) {
    if (time > now_) agenda.TouchAt(key, time);
    return time > now_;
  }

  // Whether the call may be made now. If not, the workload is reconciled when it may.
  bool MayBegin(const WorkloadKey& key, const Call& call) {
    return !call.InFlight() && !WaitUntil(key, call.NotBefore());
  }
  // The same, and the call then counts as in flight.
  bool TryBegin(const WorkloadKey& key, Call& call) {
    if (!MayBegin(key, call)) return false;
    call.Begin();
    return true;
  }

  const StringMap* NamespaceLabelsOf(const Pod& pod) const {
    const Namespace* ns = placement.FindNamespace(pod.ns);
    return ns == nullptr ? nullptr : &ns->labels;
  }
  // Null too for one that has left the configuration.
  const Profile* ProfileFor(const Pod& pod) const {
    return ProfileOf(config, pod.labels, NamespaceLabelsOf(pod)).value_or(nullptr);
  }

  void Ask(Action action) { actions_.push_back(std::move(action)); }
  void Log(LogLevel level, std::string_view what, LogFields fields = {}) {
    Ask(Report{level, what, std::move(fields)});
  }
  void Warn(const PodPtr& pod, std::string_view reason, std::string message) {
    Ask(RecordEvent{pod, true, std::string(reason), std::move(message)});
  }
  // Tells the pod, if there is one, that a write for its sake was refused, in the refuser's words.
  void ReportRefusal(const PodPtr& pod, const std::string& write, const std::string& words) {
    Log(LogLevel::kWarning, "write refused",
        {{"pod", pod ? pod->FullName() : ""}, {"write", write}, {"error", words}});
    if (pod) Warn(pod, "WriteRefused", "Berth could not " + write + ": " + words);
  }

  const Config config;
  const std::string installation;
  const HoldKey hold_key;
  const OwnJobs own_jobs{installation};
  Placement placement{config};
  SiteSizes sizes;  // As of the last read of Slurm's nodes.
  Agenda agenda;
  LateBindings late_bindings;

 private:
  Time now_;
  Ticket last_ticket_ = 0;
  std::vector<Action> actions_;
};

}  // namespace berth::core
