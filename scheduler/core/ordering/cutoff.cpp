#include "scheduler/core/ordering/cutoff.h"

#include <algorithm>

namespace berth::core {
namespace {

using std::chrono::minutes;

// A pod that would have less does better to wait until the reservation is over.
constexpr minutes kLeastTime{15};
// For the job to start in, and for its pods to stop in.
constexpr minutes kLeastSpare{2};
constexpr minutes kMostSpareAtFirst{60};
constexpr Seconds kTimeToAmend{30};
// How long Slurm takes a job with no limit to run.
constexpr minutes kUnlimited = std::chrono::days(365);

// When the first reservation begins on each node that the job could use, the latest first.
std::vector<Time> ReservedFrom(const Dependencies& deps, const Order& order,
                               const std::vector<std::string>& excluded) {
  const JobRequest& request = order.request;
  std::vector<Time> starts;
  for (const NodeRoom& room :
       deps.context.placement.RoomFor(*order.pods.front(), request, excluded)) {
    const SlurmNode& node = *room.node;
    if (node.cpus < request.cpus || node.gpus < request.gpus) continue;
    Time& first = starts.emplace_back(Time::max());
    for (const SlurmReservation& it : deps.slurm.Reservations()) {
      if (it.end > deps.context.Now() && std::ranges::binary_search(it.nodes, node.name))
        first = std::min(first, it.start);
    }
  }
  std::ranges::sort(starts, std::greater());
  return starts;
}

std::optional<Cutoff> FindCutoffOfComponent(const Dependencies& deps, const Order& order,
                                            const std::vector<std::string>& excluded,
                                            Duration waited) {
  const JobRequest& request = order.request;
  const bool names_limit = request.implied_minutes || request.time_limit_minutes.value_or(
                                                          kUnlimitedMinutes) != kUnlimitedMinutes;
  if (deps.slurm.Reservations().empty() || names_limit || !request.reservation.empty())
    return std::nullopt;
  const std::vector<Time> starts = ReservedFrom(deps, order, excluded);
  if (starts.size() < request.min_nodes) return std::nullopt;

  const Time reserved_from = starts[request.min_nodes - 1];
  const Duration left = reserved_from - std::max(deps.context.Now(), request.not_before);
  const minutes otherwise(
      request.time_limit_minutes.value_or(deps.slurm.DefaultMinutesIn(request.partition)));
  if (left < kLeastTime || left > std::min(otherwise, kUnlimited) + kLeastSpare)
    return std::nullopt;
  const Duration spare = std::max(std::clamp<Duration>(left / 100, kLeastSpare, kMostSpareAtFirst),
                                  std::min(waited / 2, left / 10));
  return Cutoff{reserved_from,
                static_cast<std::uint32_t>(std::chrono::floor<minutes>(left - spare).count())};
}

}  // namespace

std::optional<Cutoff> FindCutoff(const Dependencies& deps, const Order& order,
                                 const Feasibility& feasible, Duration waited) {
  std::optional<Cutoff> first;
  for (std::size_t offset = 0; offset < order.Components().size(); ++offset) {
    const auto own = FindCutoffOfComponent(deps, order.Components()[offset],
                                           feasible.ExcludedFor(offset), waited);
    if (own && (!first || own->minutes < first->minutes)) first = own;
  }
  return first;
}

void ApplyCutoff(const std::optional<Cutoff>& cutoff, Order& order) {
  order.cutoff = cutoff ? std::optional(cutoff->reserved_from) : std::nullopt;
  order.EditRequests([&](JobRequest& request) {
    request.cut_minutes = cutoff ? std::optional(cutoff->minutes) : std::nullopt;
  });
}

Time LimitHoldsUntil(const JobRequest& request, const std::optional<Cutoff>& cutoff) {
  if (!cutoff && !request.cut_minutes) return Time::max();
  if (!cutoff || !request.cut_minutes) return Time::min();
  const bool is_put_off = cutoff->minutes > *request.cut_minutes * 5 / 4;
  if (is_put_off) return Time::min();
  return cutoff->reserved_from - minutes(*request.cut_minutes) - kTimeToAmend;
}

}  // namespace berth::core
