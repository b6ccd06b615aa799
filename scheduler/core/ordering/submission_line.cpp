#include "scheduler/core/ordering/submission_line.h"

#include <algorithm>

namespace berth::core {
namespace {

// libslurm hides a throttled call: it sleeps for a second or more, and tries again.
constexpr Duration kSleepingAfter{500};

}  // namespace

bool SubmissionLine::Sleeps(const Flight& flight) const {
  return IsLimited(flight.user) && context_.Now() >= flight.since + kSleepingAfter;
}

bool SubmissionLine::HasRoomFor(User user) const {
  std::size_t awake = 0;
  for (const auto& [key, flight] : flights_) {
    // A second call would only sleep too.
    if (flight.user == user && IsLimited(user)) return false;
    if (!Sleeps(flight)) ++awake;
  }
  return awake < kSubmissionsAtOnce && flights_.size() < kMostSubmissionsInFlight;
}

// For a caller that is about to add to it.
std::deque<WorkloadKey>& SubmissionLine::WaitingOf(User user) {
  std::deque<WorkloadKey>& waiting = queues_[user].waiting;
  if (waiting.empty()) turns_.push_back(user);
  return waiting;
}

void SubmissionLine::Join(const WorkloadKey& key, User user) {
  if (members_.emplace(key, user).second) WaitingOf(user).push_back(key);
}

void SubmissionLine::JoinContended(const WorkloadKey& key, User user) {
  if (members_.emplace(key, user).second) contended_.push_back(key);
}

void SubmissionLine::BeginCall(const WorkloadKey& key, Likeness asked) {
  const User user = asked.requests.front().user_id;
  members_.emplace(key, user);
  flights_[key] = {user, context_.Now(), std::move(asked)};
  if (IsLimited(user)) context_.agenda.TouchAt(key, context_.Now() + kSleepingAfter);
}

Likeness SubmissionLine::FinishCall(const WorkloadKey& key) {
  const auto queue = queues_.find(members_.at(key));
  if (queue != queues_.end() && queue->second.waiting.empty()) queues_.erase(queue);
  members_.erase(key);
  return std::move(flights_.extract(key).mapped().asked);
}

std::optional<SubmissionLine::User> SubmissionLine::ThrottledUserOf(const WorkloadKey& key) const {
  const auto member = members_.find(key);
  const auto queue = member == members_.end() ? queues_.end() : queues_.find(member->second);
  if (queue == queues_.end() || !queue->second.throttled) return std::nullopt;
  return queue->first;
}

void SubmissionLine::NoticeThrottling() {
  for (const auto& [key, flight] : flights_) {
    if (!Sleeps(flight)) continue;
    Queue& queue = queues_[flight.user];
    if (std::exchange(queue.throttled, true)) continue;
    context_.Log(LogLevel::kInfo, "Slurm throttles a user",
                 {{"user", std::to_string(flight.user)}});
    context_.agenda.Touch(key);
    for (const WorkloadKey& waiting : queue.waiting) context_.agenda.Touch(waiting);
  }
}

// Each placeholder that has landed may have made room for one that was contended.
void SubmissionLine::ReleaseContended() {
  const std::size_t unsettled = context_.placement.CountUnsettled();
  const std::size_t landed = unsettled_ - std::min(unsettled_, unsettled);
  const std::size_t freed =
      unsettled == 0 ? contended_.size() : std::min(landed, contended_.size());
  unsettled_ = unsettled;
  for (std::size_t i = freed; i-- > 0;) {
    WaitingOf(members_.at(contended_[i])).push_front(contended_[i]);
  }
  contended_.erase(contended_.begin(), contended_.begin() + static_cast<std::ptrdiff_t>(freed));
}

void SubmissionLine::Admit() {
  ReleaseContended();
  NoticeThrottling();
  if (context_.agenda.HasNext()) return;
  // Only a user with a call in flight can be passed over.
  const auto last =
      turns_.begin() + static_cast<std::ptrdiff_t>(std::min(turns_.size(), flights_.size() + 1));
  const auto turn = std::find_if(turns_.begin(), last, [&](User user) { return HasRoomFor(user); });
  if (turn == last) return;
  const User user = *turn;
  turns_.erase(turn);
  std::deque<WorkloadKey>& waiting = queues_.at(user).waiting;
  context_.agenda.Touch(waiting.front());
  members_.erase(waiting.front());
  waiting.pop_front();
  if (waiting.empty()) {
    queues_.erase(user);
  } else {
    turns_.push_back(user);
  }
}

}  // namespace berth::core
