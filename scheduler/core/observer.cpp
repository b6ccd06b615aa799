#include "scheduler/core/observer.h"

namespace berth::core {
namespace {

template <typename... Kinds>
bool IsOneOf(const Action& action) {
  return (std::holds_alternative<Kinds>(action) || ...);
}

}  // namespace

Config ObserversConfig(Config config) {
  config.nodes.sync_cordon = false;
  return config;
}

std::vector<Action> ObserversActions(std::vector<Action> actions) {
  for (Action& action : actions) {
    if (auto* submit = std::get_if<SubmitJob>(&action)) {
      action = TestJob{submit->allocation, std::move(submit->submission)};
    } else if (auto* hold = std::get_if<AnswerHold>(&action)) {
      *hold = {hold->request};
    } else if (auto* report = std::get_if<Report>(&action); report && report->what == "pod waits") {
      report->what = "observed pod";
    }
  }
  std::erase_if(actions, [](const Action& action) {
    return !IsOneOf<TestJob, RetestJob, LookUpName, ReadParent, ListJobs, ReadCluster, ReadOwner,
                    RecordEvent, AnswerHold, Report>(action);
  });
  return actions;
}

}  // namespace berth::core
