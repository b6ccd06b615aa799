#include "bridge/protocol/identity.h"

#include "bridge/protocol/loan.h"

namespace berth {
namespace {

// A tag is the bits 10, which no real session id begins with, then 18 bits for the installation and
// 12 for the workload.
constexpr std::uint32_t kTagFlag = 0x8000'0000;
constexpr int kKeyBits = 12;

// How far apart Slurm's clock and Berth's may put one submission.
constexpr Seconds kSubmissionSlack{3};

std::uint32_t DigestBits(std::string_view text, int bits) {
  return std::stoul(Digest(text, 8), nullptr, 16) >> (32 - bits);
}

}  // namespace

bool HasTag(const Job& job) { return job.tag >> 30 == kTagFlag >> 30; }

std::uint32_t TagOf(std::string_view installation, const WorkloadKey& key) {
  return kTagFlag | DigestBits(installation, 18) << kKeyBits | DigestBits(key.value, kKeyBits);
}

OwnJobs::OwnJobs(std::string installation)
    : installation_(std::move(installation)), tag_(TagOf(installation_, {})) {}

std::optional<JobMark> OwnJobs::MarkOf(const Job& job) const {
  auto mark = ReadJobMark(job.comment);
  if (!mark || mark->installation != installation_) return std::nullopt;
  if (IsLoan(mark->key) && (HasTag(job) || mark->parent != job.id)) return std::nullopt;
  if (HasTag(job) && job.tag != TagOf(installation_, mark->key)) return std::nullopt;
  return mark;
}

bool OwnJobs::Include(const Job& job) const {
  if (!HasTag(job)) return MarkOf(job).has_value();
  if (job.tag >> kKeyBits != tag_ >> kKeyBits) return false;
  // Two installations may share those 18 bits. A mark that goes with the tag then decides.
  const auto mark = ReadJobMark(job.comment);
  return !mark || mark->installation == installation_ ||
         job.tag != TagOf(mark->installation, mark->key);
}

bool BearsSignOf(const JobIdentity& identity, const Job& job) {
  const auto mark = ReadJobMark(job.comment);
  const bool named =
      mark && mark->installation == identity.installation && mark->key == identity.key;
  if (!HasTag(job)) return named || (IsLoan(identity.key) && identity.key == LoanKeyOf(job));
  if (job.tag != TagOf(identity.installation, identity.key)) return false;
  // Workloads share tags too.
  return named || !mark || job.tag != TagOf(mark->installation, mark->key);
}

bool IsSameJob(const JobIdentity& identity, const Job& job) {
  if (job.id != identity.id) return false;
  const bool same_owner = job.user_id == identity.owner;
  const bool same_time = job.submitted == identity.submitted;
  // A requeue gives a job a new time of submission.
  switch (identity.basis) {
    case JobIdentity::Basis::kRecord:
      return same_owner && (same_time || (job.requeued && BearsSignOf(identity, job)));
    case JobIdentity::Basis::kPodMark:
      return (!identity.submitted || same_time || job.requeued) && BearsSignOf(identity, job);
    case JobIdentity::Basis::kAnswer:
      break;
  }
  if (BearsSignOf(identity, job)) return true;
  return same_owner && !HasTag(job) && identity.submitted &&
         std::chrono::abs(job.submitted - *identity.submitted) <= kSubmissionSlack;
}

}  // namespace berth
