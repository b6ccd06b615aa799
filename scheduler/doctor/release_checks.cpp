#include "scheduler/doctor/release_checks.h"

#include <fmt/core.h>

#include "bridge/policy/text.h"

namespace berth::doctor {
namespace {

// Consecutive releases get consecutive numbers: one every nine months, and from 23.11 every six.
std::optional<int> ReleaseNumber(const std::string& version) {
  const auto parts = text::Split(version, ".");
  if (parts.size() < 2) return std::nullopt;
  const auto year = text::ParseWhole(parts[0], 99);
  const auto month = text::ParseWhole(parts[1], 12);
  if (!year || !month) return std::nullopt;
  const int months_after_23_11 = static_cast<int>(*year * 12 + *month) - (23 * 12 + 11);
  return months_after_23_11 / (months_after_23_11 >= 0 ? 6 : 9);
}

std::string BuildFor(const Facts& facts) {
  return "build the image on a BASE_IMAGE that has Slurm " + facts.settings->version;
}

}  // namespace

Finding ExamineVersion(const Facts& facts) {
  const auto controller = ReleaseNumber(facts.settings->version);
  const auto own = ReleaseNumber(facts.built_for);
  const std::string detail = fmt::format("the controller is {}; Berth was built for {}",
                                         facts.settings->version, facts.built_for);
  const int most_behind = controller >= ReleaseNumber("24.11") ? 3 : 2;
  const int behind = controller && own ? *controller - *own : -1;
  if (behind < 0 || behind > most_behind) return {Verdict::kFailure, detail, BuildFor(facts)};
  if (behind < most_behind) return {Verdict::kOk, detail};
  return {Verdict::kWarning, detail + ", which Slurm's next release will refuse", BuildFor(facts)};
}

Finding ExamineFeatures(const Facts& facts) {
  if (facts.features_lacking.empty()) return {Verdict::kOk, "this build lacks none"};
  std::vector<std::string> names;
  bool controller_has_one = false;
  for (const SlurmFeature& feature : facts.features_lacking) {
    names.push_back(feature.since.empty()
                        ? feature.name
                        : fmt::format("{} (from {})", feature.name, feature.since));
    controller_has_one |= !feature.since.empty() &&
                          ReleaseNumber(facts.settings->version) >= ReleaseNumber(feature.since);
  }
  const std::string detail =
      fmt::format("the build for {} lacks {}", facts.built_for, text::Join(names, "; "));
  if (!controller_has_one) return {Verdict::kOk, detail};
  return {Verdict::kWarning, detail, "if you need one that your Slurm has, " + BuildFor(facts)};
}

}  // namespace berth::doctor
