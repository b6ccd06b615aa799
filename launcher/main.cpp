// berth-launcher berth-scheduler [ARG...] | sackd
// Runs that program from the build that suits Slurm's controller. In the image, the command
// berth-scheduler leads here.

#include <iostream>

#include "bridge/policy/config.h"
#include "bridge/policy/text.h"
#include "launcher/supervisor.h"

namespace berth::launcher {
namespace {

std::string Variable(const char* name, const std::string& otherwise = "") {
  const char* value = std::getenv(name);
  return value != nullptr && *value != '\0' ? value : otherwise;
}

// These need no controller.
Result<void> PrintFrom(const std::vector<Build>& builds, const std::vector<std::string>& words) {
  for (const Build& build : builds) {
    const Invocation invocation(build, {}, words);
    const auto output = OutputOf(invocation.command(), Seconds(60));
    if (!output) return Fail(invocation.command().words.at(0) + " " + output.error());
    std::cout << *output;
  }
  return {};
}

Result<void> Launch(std::vector<std::string> words) {
  if (words.empty() || (words[0] != "berth-scheduler" && words[0] != "sackd"))
    return Fail("usage: berth-launcher berth-scheduler [ARG...] | sackd");
  const auto has = [&](std::string_view word) { return text::Contains(words, word); };
  const auto builds = FindBuilds(Variable("BERTH_BUILDS", "/usr/lib/berth/slurm"));
  if (!builds) return Fail(builds.error());
  if (has("--version")) return PrintFrom(*builds, words);
  if (has("--help") || has("-h")) return PrintFrom({builds->front()}, words);

  const auto site = Site::From({.conf_file = Variable("SLURM_CONF"),
                                .conf_server = Variable("SLURM_CONF_SERVER"),
                                .overrides = Variable("BERTH_SLURM_CONF_LINES")});
  if (!site) return Fail(site.error());
  const auto interval = ParseDuration(Variable("BERTH_ASK_CONTROLLER_EVERY", "15s"));
  if (!interval) return Fail("BERTH_ASK_CONTROLLER_EVERY: " + interval.error());
  Task task{.words = words,
            .follows = !has("doctor") && !has("vacate") && !has("controller"),
            .ask_every = *interval};
  if (words[0] == "sackd") {
    task.words.emplace_back("-D");
    task.sackd_folder = Variable("RUNTIME_DIRECTORY", "/run/slurm");
  }
  Chooser chooser(*builds, *site);
  Supervise(task, chooser);
}

}  // namespace
}  // namespace berth::launcher

int main(int argc, char** argv) {
  const auto launched = berth::launcher::Launch({argv + 1, argv + argc});
  if (!launched) std::cerr << "berth-launcher: " << launched.error() << "\n";
  return launched ? 0 : 1;
}
