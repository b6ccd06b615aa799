#include "scheduler/core/pods/services.h"

#include <fmt/format.h>

#include <algorithm>

namespace berth::core {
namespace {

// A disruption budget's status is a moment behind its pods.
constexpr int kRefusalsThatAreRoutine = 3;
// A StatefulSet makes a pod again only once the old one is gone.
constexpr Seconds kTimeToRecreate{5};

std::string ServiceOf(const Pod& pod) {
  // The workers of each of its groups have a controller of their own.
  if (const auto set = ValueOf(pod.labels, names::kLwsName); !set.empty()) {
    return fmt::format("{}/{}", pod.ns, set);
  }
  return fmt::format("{} {}", pod.ns, pod.controller ? pod.controller->uid : pod.uid.value);
}

}  // namespace

void Services::Count(const PodUid& uid, const Member& member, int sign) {
  Service& service = services_[member.service];
  service.counts[member.standing] += sign;
  if (!member.due_to_end) return;
  if (sign > 0) {
    service.due.emplace(*member.due_to_end, uid);
  } else {
    service.due.erase({*member.due_to_end, uid});
  }
}

void Services::Note(const Pod& pod, std::optional<Time> due_to_end) {
  const auto [entry, is_new] = members_.try_emplace(pod.uid, Member{ServiceOf(pod)});
  Member& member = entry->second;
  if (!is_new) Count(pod.uid, member, -1);
  member.standing = pod.Ending() ? Standing::kLeaving
                    : pod.ready  ? Standing::kReady
                                 : Standing::kUnready;
  member.due_to_end = due_to_end;
  Count(pod.uid, member, +1);
  // Once the round is over, the service may be scaled down.
  Service& service = services_.at(member.service);
  if (service.due.empty() && service.turn &&
      service.counts[Standing::kReady] >= service.turn->pods_before) {
    service.turn.reset();
  }
}

void Services::Forget(const PodUid& uid) {
  const auto forgotten = members_.extract(uid);
  if (!forgotten) return;
  const Member& member = forgotten.mapped();
  Count(uid, member, -1);
  Service& service = services_.at(member.service);
  // After a restart there is no turn to say how many pods the service should have.
  if (!service.turn) service.eviction.Delay(context_.Now() + kTimeToRecreate);
  if (std::ranges::all_of(service.counts, [](const auto& count) { return count.second == 0; })) {
    services_.erase(member.service);
  }
}

std::size_t Services::CountPodsBeside(const Pod& pod) const {
  const auto member = members_.find(pod.uid);
  if (member == members_.end()) return 0;
  std::size_t others = 0;
  for (const auto& [standing, count] : services_.at(member->second.service).counts) {
    if (standing != Standing::kLeaving) others += count;
  }
  return std::max<std::size_t>(others, 1) - 1;
}

bool Services::CanSpare(Service& service, const PodUid& uid) {
  if (members_.at(uid).standing != Standing::kReady) return true;
  const int ready = service.counts[Standing::kReady];
  // With no turn to go by, a pod that is leaving may be one whose replacement has yet to be made.
  bool made_good = service.counts[Standing::kLeaving] == 0;
  if (const auto& turn = service.turn) {
    const auto last = members_.find(turn->pod);
    const bool has_left = last == members_.end() || !last->second.due_to_end;
    made_good = (has_left || turn->pod == uid) && ready >= turn->pods_before;
  }
  if (made_good && service.counts[Standing::kUnready] == 0) return true;
  // One pod that never gets Ready must not leave all the others to end at once.
  service.held_up_since = service.held_up_since.value_or(context_.Now());
  return ready > 1 &&
         context_.Now() >= *service.held_up_since + context_.config.scheduler.replacement_time;
}

bool Services::TryBeginEviction(const Pod& pod) {
  Service& service = services_.at(members_.at(pod.uid).service);
  if (service.due.begin()->second != pod.uid || service.eviction.InFlight() ||
      context_.Now() < service.eviction.NotBefore() || !CanSpare(service, pod.uid)) {
    return false;
  }
  // The watch has yet to show what its eviction did.
  if (service.turn && service.turn->pod == pod.uid && service.eviction.Failures() == 0)
    return false;
  service.eviction.Begin();
  evicting_[pod.uid] = members_.at(pod.uid).service;
  service.turn = {pod.uid, service.counts[Standing::kReady] + service.counts[Standing::kUnready]};
  return true;
}

std::optional<std::string> Services::Handle(const PodReplaced& event) {
  const auto found = services_.find(evicting_.extract(event.asked.pod->uid).mapped());
  if (found == services_.end()) return std::nullopt;
  Service& service = found->second;
  if (event.result || event.result.error().kind == ApiError::Kind::kNoAnswer) {
    service.held_up_since.reset();
  }
  if (event.result) {
    service.eviction.Succeed();
    return std::nullopt;
  }
  const ApiError& error = event.result.error();
  service.eviction.Fail(context_.Now(), Duration(500), Seconds(5));
  const bool lasts = error.IsObjection() && service.eviction.Failures() > kRefusalsThatAreRoutine;
  if (lasts && service.eviction.RememberRefusal(error.message)) return error.message;
  return std::nullopt;
}

}  // namespace berth::core
