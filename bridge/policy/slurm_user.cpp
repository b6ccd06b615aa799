#include "bridge/policy/slurm_user.h"

#include <fmt/core.h>

#include <algorithm>

namespace berth {
namespace {

PosixIds IdsOfOwner(const JobRequest& request, const Surroundings& around) {
  const auto known =
      around.look_up ? around.look_up({std::to_string(request.user_id)}) : std::nullopt;
  return known.value_or(PosixIds{request.user_id, request.group_id});
}

std::string FindOtherIds(const Profile& profile, const RunsAs* given, const PosixIds& own,
                         std::uint32_t jobs_group) {
  if (given == nullptr) return "it has no runAsUser";
  if (given->user != own.id) return fmt::format("its runAsUser is {}", given->user);
  if (!given->is_firm) return "a container could have other ids";
  if (given->has_image_groups && !profile.trusts_image_groups)
    return "its supplementalGroupsPolicy is not Strict";
  for (const std::int64_t group : given->groups) {
    if (group != jobs_group && group != own.group_id &&
        std::ranges::count(own.other_groups, group) == 0)
      return fmt::format("it has the group {}", group);
  }
  return "";
}

}  // namespace

void CheckRunsAsUser(const Profile& profile, const Pod& pod, const Surroundings& around,
                     const JobRequest& request, Findings& findings) {
  // At admission the job's user may be yet to come, from an owner or a parent.
  if (!profile.runs_as_slurm_user || around.at_admission || !findings.problems.empty()) return;
  const std::string fault =
      FindOtherIds(profile, pod.runs_as.get(), IdsOfOwner(request, around), request.group_id);
  if (fault.empty()) return;
  findings.problems.push_back(fmt::format(
      "profile {} runs the pod as its Slurm user {}, but {}: create it again, with Berth's webhook "
      "running and with that user in annotation {}",
      profile.name, request.user_id, fault, KeyOf(Setting::kUserId)));
}

std::string LoginToTell(const Profile& profile, const Surroundings& around,
                        const JobRequest& request) {
  if (!profile.gives_slurm_variables) return "";
  const std::string login = IdsOfOwner(request, around).login;
  return login.empty() ? std::to_string(request.user_id) : login;
}

}  // namespace berth
