#include "bridge/protocol/loan.h"

#include <fmt/format.h>

namespace berth {
namespace {

constexpr std::string_view kAdminMark = "[berth-inside/1]";
constexpr std::string_view kNonceField = " nonce=";

// Each with the space that Append put before it.
std::string Without(std::string text, std::string_view opening) {
  for (std::size_t start = 0; (start = text.find(opening, start)) != text.npos;) {
    const std::size_t end = text.find(']', start);
    if (end == text.npos) break;
    if (start > 0 && text[start - 1] == ' ') --start;
    text.erase(start, end + 1 - start);
  }
  return text;
}

std::string Append(const std::string& text, std::string_view mark) {
  return fmt::format("{}{}{}", text, text.empty() ? "" : " ", mark);
}

std::string NonceIn(std::string_view comment) {
  const std::size_t field = comment.find(kNonceField, comment.rfind(kLoanOpening));
  if (field == comment.npos) return "";
  comment.remove_prefix(field + kNonceField.size());
  return std::string(
      comment.substr(0, std::min(comment.find_first_not_of("0123456789abcdef"), 64UL)));
}

}  // namespace

bool IsLoan(const WorkloadKey& key) { return key.value.starts_with(kLoanKeyPrefix); }

WorkloadKey LoanKeyOf(const Job& job) {
  return {fmt::format("{}{}-{}", kLoanKeyPrefix, job.id.value,
                      job.submitted.time_since_epoch() / Seconds(1))};
}

Adjustment WithLoanMarks(const Job& job, const JobMark& mark, Seconds patience,
                         const HoldKey& hold_key, std::string_view occasion) {
  const auto spell = [&](const std::string& nonce) {
    std::string text = MarkComment("", mark);
    return text.insert(text.size() - 1,
                       fmt::format(" wait={}{}{} release={}", patience.count(), kNonceField, nonce,
                                   DigestOfLine(hold_key.ReleaseSecret(mark.key, nonce))));
  };
  Adjustment marked = WithoutLoanMarks(job);
  const std::string nonce = NonceIn(job.comment);
  const std::size_t last = job.comment.rfind(kLoanOpening);
  const bool is_right = !nonce.empty() && job.comment.substr(last).starts_with(spell(nonce));
  marked.comment = is_right ? job.comment
                            : Append(*marked.comment, spell(hold_key.NonceFor(mark.key, occasion)));
  marked.admin_comment = job.admin_comment.find(kAdminMark) != std::string::npos
                             ? job.admin_comment
                             : Append(job.admin_comment, kAdminMark);
  return marked;
}

Adjustment WithoutLoanMarks(const Job& job) {
  return {Without(job.comment, kLoanOpening), Without(job.admin_comment, kAdminMark)};
}

bool HasCommentsOf(const Job& job, const Adjustment& adjustment) {
  return job.comment == adjustment.comment && job.admin_comment == adjustment.admin_comment;
}

}  // namespace berth
