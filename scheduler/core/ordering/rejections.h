#pragma once

#include <map>

#include "scheduler/core/base/context.h"

namespace berth::core {

// What submissions that Slurm would judge alike have in common.
struct Likeness {
  std::vector<JobRequest> requests;  // Of its components.
  std::size_t excluded = 0;          // A hash.
  auto operator<=>(const Likeness&) const = default;
};

Likeness LikenessOf(const Submission& submission);

// What Slurm has refused. A refused submission can leave a FAILED job in Slurm's table, so equal
// requests share the answer, and it is renewed with the will-run test, which leaves none.
class Rejections {
 public:
  enum class Advice { kSubmit, kTest, kWait };

  explicit Rejections(Context& context) : context_(context) {}

  // Unless it is kWait, the caller must make that call and report its outcome.
  Advice Advise(const Likeness& likeness);
  // After kWait.
  const SlurmError& RefusalOf(const Likeness& likeness) const { return all_.at(likeness).refusal; }
  void HandleSubmission(const Likeness& likeness, const SlurmResult<Job>& job);
  void HandleTest(const Likeness& likeness, const SlurmResult<Job>& estimate);

  void Clear() { all_.clear(); }
  void ForgetUnused();

 private:
  struct Rejection {
    SlurmError refusal;
    std::string test_words;  // The test refuses some requests in other words than a submission.
    bool promising = false;  // The test has passed, or said something new.
    Call call;
    Backoff submissions;  // Of those that the test wrongly encouraged.
    Time used_at;
  };

  Context& context_;
  std::map<Likeness, Rejection> all_;
};

}  // namespace berth::core
