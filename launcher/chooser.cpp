#include "launcher/chooser.h"

#include <fmt/core.h>

#include <algorithm>

#include "bridge/policy/text.h"

namespace berth::launcher {

Chooser::Chooser(std::vector<Build> builds, Site site, Ask ask)
    : builds_(std::move(builds)),
      site_(std::move(site)),
      ask_(std::move(ask)),
      choice_{builds_.at(0), site_.FirstConf()} {}

Result<void> Chooser::Refresh() {
  const ClientConf conf = choice_.conf;
  const Result<void> chosen = ChooseWith(conf);
  // The controllers that it last listed may all have moved.
  const ClientConf first = site_.FirstConf();
  if (chosen || first.ValuesOf("SlurmctldHost") == conf.ValuesOf("SlurmctldHost")) return chosen;
  return ChooseWith(first);
}

Result<void> Chooser::ChooseWith(const ClientConf& conf) {
  // The present one first: the controller logs an error for each call that it refuses.
  std::vector<Build> candidates = builds_;
  std::ranges::stable_partition(candidates, [&](const Build& it) { return it == choice_.build; });
  std::vector<std::string> errors;
  for (const Build& build : candidates) {
    const auto answer = ask_(build, conf);
    if (!answer) {
      errors.push_back(fmt::format("the build for {} {}", build.Release(), answer.error()));
      continue;
    }
    const auto best = std::ranges::find_if(builds_, [&](const Build& it) {
      if (it == build || it.Release() > answer->release) return it == build;
      // A busy controller drops calls, which is no reason to leave a build that has worked.
      return (is_proven_ && it == choice_.build) || ask_(it, conf).has_value();
    });
    is_proven_ = true;
    choice_ = {*best, site_.ConfWith(answer->conf)};
    return {};
  }
  return Fail(text::Join(errors, ". "));
}

std::string Chooser::Advice() const {
  std::vector<std::string> releases;
  for (const Build& build : builds_) releases.insert(releases.begin(), build.Release());
  return fmt::format(
      "Check that slurmctld runs at {}, and that the key and AuthType are the cluster's. This "
      "image has builds for Slurm {}, and a controller accepts its own release and the three "
      "before. If `sinfo --version` is older than {}, or too new, or if Slurm uses TLS, build the "
      "image with --build-arg BASE_IMAGE=<an image that has your Slurm>",
      choice_.conf.ValueOf("SlurmctldHost"), text::Join(releases, " and "), releases.front());
}

}  // namespace berth::launcher
