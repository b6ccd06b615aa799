#include "scheduler/core/ordering/rejections.h"

namespace berth::core {
namespace {

constexpr Seconds kFirstRetest{1};
constexpr Seconds kLongestRetest{10};
constexpr Seconds kLongestResubmission{300};
// Longer than any workload sleeps between tries.
constexpr Seconds kKeepRejections{120};

}  // namespace

Likeness LikenessOf(const Submission& submission) {
  std::vector<JobRequest> requests{submission.request};
  std::string excluded = submission.excluded;
  for (const Submission& component : submission.further) {
    requests.push_back(component.request);
    excluded += " " + component.excluded;
  }
  for (JobRequest& request : requests) {
    // The usual name is NAMESPACE/POD.
    request.name.resize(std::min(request.name.find('/'), request.name.size()));
    // What is left of a parent's time, or until a reservation, changes by the minute.
    if (request.cut_minutes) request.cut_minutes = 0;
    if (request.implied_minutes) request.implied_minutes = 0;
    request.not_before = {};
  }
  return {std::move(requests), std::hash<std::string>()(excluded)};
}

Rejections::Advice Rejections::Advise(const Likeness& likeness) {
  auto found = all_.find(likeness);
  if (found == all_.end()) {
    // Exclusions can change all the time, so with other ones the request is tested first too.
    const auto alike = all_.lower_bound({likeness.requests, 0});
    if (alike == all_.end() || alike->first.requests != likeness.requests) return Advice::kSubmit;
    found =
        all_.emplace(likeness, Rejection{alike->second.refusal, alike->second.test_words}).first;
  }
  Rejection& rejection = found->second;
  const Time now = rejection.used_at = context_.Now();
  if (rejection.call.InFlight() || now < rejection.call.NotBefore()) return Advice::kWait;
  if (rejection.promising && now < rejection.submissions.Until()) return Advice::kWait;
  rejection.call.Begin();
  return rejection.promising ? Advice::kSubmit : Advice::kTest;
}

void Rejections::HandleSubmission(const Likeness& likeness, const SlurmResult<Job>& job) {
  if (job) {
    all_.erase(likeness);
    return;
  }
  const bool refused = job.error().kind == SlurmError::Kind::kRefused;
  if (!refused && !all_.contains(likeness)) return;
  Rejection& rejection = all_[likeness];
  const Time now = rejection.used_at = context_.Now();
  rejection.call.Succeed();
  rejection.call.Fail(now, kFirstRetest, kLongestRetest);
  if (!refused) return;
  rejection.refusal = job.error();
  if (std::exchange(rejection.promising, false)) {
    rejection.submissions.Fail(now, kFirstRetest, kLongestResubmission);
  }
}

void Rejections::HandleTest(const Likeness& likeness, const SlurmResult<Job>& estimate) {
  const auto found = all_.find(likeness);
  if (found == all_.end()) return;
  Rejection& rejection = found->second;
  rejection.promising = estimate.has_value();
  if (!estimate && estimate.error().kind == SlurmError::Kind::kRefused) {
    // The test also refuses what Slurm would queue, such as a job for drained nodes.
    const std::string& words = estimate.error().message;
    rejection.promising =
        std::exchange(rejection.test_words, words) != words && words != rejection.refusal.message;
  }
  if (rejection.promising) return rejection.call.Succeed();
  rejection.call.Fail(context_.Now(), kFirstRetest, kLongestRetest);
}

void Rejections::ForgetUnused() {
  std::erase_if(all_, [&](const auto& entry) {
    return context_.Now() > entry.second.used_at + kKeepRejections;
  });
}

}  // namespace berth::core
