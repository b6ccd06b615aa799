#include "scheduler/core/ordering/unknown_users.h"

#include <fmt/format.h>

namespace berth::core {
namespace {

// Nothing tells Berth that a user has been added on the controller.
constexpr std::chrono::minutes kBetweenTriesOfAUser{30};

}  // namespace

std::optional<Reason> UnknownUsers::Judge(std::uint32_t uid, bool known_here,
                                          const SlurmSettings& settings) {
  Unknown& unknown = all_.at(uid);
  if (known_here && unknown.was_missing_here) {
    all_.erase(uid);
    return std::nullopt;
  }
  unknown.was_missing_here = !known_here;
  const char* fix = settings.takes_users_from_callers && !known_here
                        ? "give Berth the site's users, from sssd or a passwd file, with the "
                          "chart's value slurm.users"
                        : "add the user to the passwd or sssd of Slurm's controller";
  return Reason{Cause::kUnknownUser,
                fmt::format("Slurm cannot start a job for user-id {}, which is unknown to it: "
                            "correct the annotation, or {}",
                            uid, fix)};
}

void UnknownUsers::ForgetUnused() {
  std::erase_if(all_, [&](const auto& entry) {
    return context_.Now() > entry.second.since + kBetweenTriesOfAUser;
  });
}

}  // namespace berth::core
