#include "scheduler/core/pools/lines.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace berth::core {
namespace {

// An empty line still knows what Slurm would not grant.
constexpr Seconds kKeepLines{600};

bool HasOwnConstraints(const Pod& pod) {
  return !pod.volume_claims.empty() || !pod.host_ports.empty() || pod.required_node_affinity ||
         !pod.required_affinity.empty() || !pod.required_anti_affinity.empty() ||
         !pod.spread.empty();
}

// Whatever keeps one of two pods with this name from a node keeps the other too, unless they have
// constraints of their own. Their labels count only as far as other pods' rules match them: each
// sandbox may have one that is unique.
std::string NameOfLine(const Pod& pod, const Order& order, const Booking& booking) {
  const Pooling& pooling = *order.pooling;
  std::string name =
      fmt::format("{} {} {} {} {} {} {} {} {}", order.mark.terms, pooling.portion.millicpus,
                  pooling.portion.bytes, pooling.max_cpus, pooling.minutes.value_or(0),
                  pod.grace_period.count(), HasOwnConstraints(pod),
                  ValueOf(pod.labels, names::kProfile), pod.node_selector);
  name += fmt::format(" {} {}", booking.repelled_by, booking.waits_alone ? pod.uid.value : "");
  for (const auto& [resource, amount] : pod.requests) {
    name += fmt::format(" {}={}", resource, amount.milli);
  }
  for (const Toleration& it : pod.tolerations) {
    name += fmt::format(" {}:{}:{}:{}", it.key, it.op, it.value, it.effect);
  }
  return name;
}

}  // namespace

Booking& Lines::Book(const ManagedPod& pod, const Order& order) {
  const Pod& object = *pod.Object();
  Booking& booking =
      bookings_.try_emplace(object.uid, Booking{.since = context_.Now()}).first->second;
  booking.repelled_by = context_.placement.RulesRepelling(object);
  std::shared_ptr<Line>& line = lines_[NameOfLine(object, order, booking)];
  if (!line) line = std::make_shared<Line>();
  if (booking.line && booking.line != line) StepOut(booking);
  booking.line = line;
  booking.seniority = pod.Arrival();
  booking.has_own_constraints = HasOwnConstraints(object);
  booking.terms = order.mark.terms;
  booking.request = order.request;
  booking.pooling = *order.pooling;
  booking.parent_end = order.parent_end;
  line->waiting.emplace(booking.seniority, object.uid);
  line->used_at = context_.Now();
  return booking;
}

Booking* Lines::Find(const PodUid& uid) {
  const auto found = bookings_.empty() ? bookings_.end() : bookings_.find(uid);
  return found == bookings_.end() ? nullptr : &found->second;
}

void Lines::StepOut(const Booking& booking) {
  auto& waiting = booking.line->waiting;
  const auto place = waiting.find(booking.seniority);
  if (place == waiting.end()) return;
  const bool was_first = place == waiting.begin();
  waiting.erase(place);
  if (was_first && !waiting.empty()) Wake(waiting.begin()->second);
}

void Lines::Forget(const PodUid& uid) {
  const Booking* booking = Find(uid);
  if (booking == nullptr) return;
  StepOut(*booking);
  bookings_.erase(uid);
}

void Lines::NoteBound(const PodUid& uid) {
  if (const Booking* booking = Find(uid)) {
    Line& line = *booking->line;
    line.waste = {};
    if (line.delay && line.delay->cause != Cause::kNoSeatInPool) line.delay.reset();
  }
  Forget(uid);
}

void Lines::BeginFounding(const WorkloadKey& piece, const std::shared_ptr<Line>& line) {
  line->founding = piece;
  foundings_[piece] = line;
}

Line* Lines::FoundedBy(const WorkloadKey& piece) const {
  const auto found = foundings_.find(piece);
  return found == foundings_.end() ? nullptr : found->second.get();
}

void Lines::ShareDelay(Line& line, Reason delay) {
  const bool is_news = !line.delay || line.delay->cause != delay.cause ||
                       line.delay->slurm_reason != delay.slurm_reason ||
                       WaitingHelps(*line.delay) != WaitingHelps(delay);
  if (!is_news) return;
  line.delay = std::move(delay);
  for (const auto& [seniority, uid] : line.waiting) Wake(uid);
}

void Lines::EndFounding(const WorkloadKey& piece) {
  const auto founding = foundings_.extract(piece);
  if (!founding) return;
  Line& line = *founding.mapped();
  line.founding.reset();
  if (line.waiting.empty()) return line.delay.reset();
  Wake(line.waiting.begin()->second);
}

void Lines::ForgetUnused() {
  std::erase_if(lines_, [&](const auto& entry) {
    return entry.second.use_count() == 1 && context_.Now() > entry.second->used_at + kKeepLines;
  });
}

}  // namespace berth::core
