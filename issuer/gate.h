#pragma once

#include <map>
#include <set>
#include <string>

#include "bridge/policy/plan.h"
#include "issuer/proof/signer.h"
#include "issuer/proof/statement.h"

// Who may have a token. Nothing here does I/O.
namespace berth::issuer {

struct Refusal {
  int status = 403;
  std::string message;
};

template <typename T>
using Verdict = tl::expected<T, Refusal>;

inline tl::unexpected<Refusal> Refuse(int status, std::string message) {
  return tl::unexpected(Refusal{status, std::move(message)});
}

// Root and SlurmUser are refused, even if the list names them.
[[nodiscard]] Verdict<void> JudgeUser(std::uint32_t uid, const UserList& users,
                                      const Surroundings& site);

// Lets each fresh request through once, and only so many of one user. Not thread-safe.
class Gate {
 public:
  static constexpr Seconds kFreshFor{30};
  static constexpr Duration kSpacing{20};  // Of one user's requests, in the long run.
  static constexpr int kBurst = 200;

  explicit Gate(std::string certificate) : certificate_(std::move(certificate)) {}

  // Returns the job that the request names.
  [[nodiscard]] Verdict<JobId> Admit(const Signed& request, Time now);

 private:
  const std::string certificate_;
  std::set<std::tuple<Time, std::uint32_t, std::string>> seen_;
  // When each user's requests so far would have been served, had they been evenly spaced.
  std::map<std::uint32_t, Time> served_until_;
};

}  // namespace berth::issuer
