#include <fmt/format.h>

#include <algorithm>

#include "scheduler/core/steps.h"

namespace berth::core {
namespace {

// A new job has no reason until Slurm's next pass, which is when most batch jobs start.
constexpr Seconds kUnexplainedWait{5};

constexpr std::size_t kReviewsAtOnce = 50;
constexpr Duration kBetweenReviews{20};
constexpr Duration kBetweenRounds{100};

Notice QueuedNotice(const State& s, const Placeholder& p) {
  const Job& job = p.job;
  const std::string reason = job.reason.empty() ? "None" : job.reason;
  std::string message = fmt::format("Slurm job {} is pending ({}) in partition {}", job.id.value,
                                    reason, job.partition);
  if (job.start) message += "; expected start " + FormatTime(*job.start);
  if (!p.exclusion_summary.empty()) message += "; " + p.exclusion_summary;
  // Slurm's passes take turns to give a long queue these two reasons.
  const bool in_turn = reason == "Priority" || reason == "Resources";
  return {"FailedScheduling", WithUnavailableNodes(s, std::move(message), *p.request),
          fmt::format("{} {}", job.id.value, in_turn ? "in turn" : reason)};
}

void RefreshExclusions(State& s, Workload& w, Placeholder& p) {
  if (p.calling || !s.Due(w, p.call_backoff.Until())) return;
  std::vector<PodPtr> pods;
  for (const PodUid& uid : p.planned_for) pods.push_back(w.tenants.at(uid).pod);
  Feasibility feasible = s.placement.Evaluate(pods, *p.request, p.within, /*heed_unsettled=*/false);
  if (feasible.verdict == Feasibility::Verdict::kInfeasible) {
    return Release(s, w, p, "no node can take the pod now");
  }
  p.exclusion_summary = std::move(feasible.summary);
  if (feasible.excluded == p.excluded && !p.excluded_unknown) return;
  p.calling = true;
  s.actions.emplace_back(ExcludeNodes{p.identity, std::move(feasible.excluded)});
}

}  // namespace

std::string WithUnavailableNodes(const State& s, std::string message, const JobRequest& request) {
  const std::string unavailable = s.placement.DescribeUnavailable(request);
  if (unavailable.empty()) return message;
  return fmt::format("{}{} {}", message, message.ends_with('.') ? "" : ";", unavailable);
}

void AdvanceQueued(State& s, Workload& w, Placeholder& p) {
  s.ListJobsWithin(kEagerPoll);
  if (!IsWhole(w, p) || p.look_wanted || p.looking) return;
  if (p.job.reason.empty() && !s.Due(w, p.since + kUnexplainedWait)) return;
  Settle(s, p);
  s.review.waiting.insert(w.key);
  RefreshExclusions(s, w, p);
  if (p.Live()) w.notice = QueuedNotice(s, p);
}

void Handle(State& s, const NodesExcluded& event) {
  Placeholder* p = s.Find(event.asked.job.key, event.asked.job.id);
  if (p == nullptr) return;
  Workload& w = s.workloads.at(event.asked.job.key);
  p->calling = false;
  p->excluded_unknown = !event.result;
  if (event.result) {
    p->excluded = event.asked.nodes;
    p->call_backoff.Reset();
  } else if (p->phase == Placeholder::Phase::kQueued) {
    // Most often the job has just started. The check before binding covers every case.
    p->call_backoff.Fail(s.now, Seconds(1), w.Spread());
  }
  s.Touch(w.key);
}

void AdvanceReview(State& s) {
  Review& review = s.review;
  if (s.now < review.due) return;
  if (review.round.empty()) {
    if (review.waiting.empty() || review.generation == s.placement.Generation()) return;
    review.generation = s.placement.Generation();
    review.round.assign(review.waiting.begin(), review.waiting.end());
    review.began = s.now;
  }
  for (std::size_t done = 0; done < kReviewsAtOnce && !review.round.empty(); ++done) {
    s.Touch(review.round.back());
    review.round.pop_back();
  }
  // A long backlog rests as long as its round took, so that it never crowds out new pods.
  review.due = s.now + (review.round.empty() ? std::max(kBetweenRounds, s.now - review.began)
                                             : kBetweenReviews);
}

}  // namespace berth::core
