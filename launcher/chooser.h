#pragma once

#include <functional>
#include <vector>

#include "launcher/build.h"
#include "launcher/site.h"

namespace berth::launcher {

struct Choice {
  Build build;
  ClientConf conf;
  bool operator==(const Choice&) const = default;
};

// Keeps to the newest build that the controller accepts.
class Chooser {
 public:
  using Ask = std::function<Result<Answer>(const Build&, const ClientConf&)>;

  // `builds` are newest first, and at least one.
  Chooser(std::vector<Build> builds, Site site, Ask ask = AskController);

  // Asks the controller again. While no build gets an answer the choice stands, and the error has
  // each build's.
  Result<void> Refresh();
  // At first the newest build, so that guards and probes are answered while Slurm is down.
  const Choice& Current() const { return choice_; }
  // What to do if Refresh keeps failing.
  std::string Advice() const;

 private:
  Result<void> ChooseWith(const ClientConf& conf);

  const std::vector<Build> builds_;
  const Site site_;
  const Ask ask_;
  Choice choice_;
  bool is_proven_ = false;  // Whether the choice rests on an answer.
};

}  // namespace berth::launcher
