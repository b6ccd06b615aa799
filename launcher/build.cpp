#include "launcher/build.h"

#include <fmt/core.h>
#include <netdb.h>
#include <re2/re2.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <system_error>

#include "bridge/policy/text.h"

namespace berth::launcher {
namespace {

// libslurm waits for munge without limit.
constexpr Seconds kLongestQuestion{40};

bool HasAddress(const std::string& host, int family) {
  const addrinfo hints{.ai_family = family};
  addrinfo* found = nullptr;
  if (getaddrinfo(host.c_str(), nullptr, &hints, &found) != 0) return false;
  freeaddrinfo(found);
  return true;
}

// Until the controller has been asked, nothing else says that the cluster has only IPv6.
bool NeedsIpv6(const ClientConf& conf) {
  const std::vector<std::string> hosts = conf.ValuesOf("SlurmctldHost");
  return conf.ValueOf("CommunicationParameters").empty() && !hosts.empty() &&
         !HasAddress(hosts.front(), AF_INET) && HasAddress(hosts.front(), AF_INET6);
}

}  // namespace

Result<std::vector<Build>> FindBuilds(const std::filesystem::path& folder) {
  std::vector<Build> builds;
  std::error_code error;
  for (const auto& entry : std::filesystem::directory_iterator(folder, error)) {
    if (exists(entry.path() / "berth-scheduler", error)) builds.push_back({entry.path()});
  }
  if (builds.empty())
    return Fail(
        fmt::format("{} has no build, such as 24.11/berth-scheduler: outside Berth's "
                    "image, run berth-scheduler itself",
                    text::Quote(folder.string())));
  std::ranges::sort(builds, std::greater(), &Build::Release);
  return builds;
}

// In memory, since a container may have no folder that it can write to.
Invocation::Invocation(const Build& build, ClientConf conf, std::vector<std::string> words)
    : conf_file_(memfd_create("slurm.conf", MFD_CLOEXEC)), command_{.words = std::move(words)} {
  command_.words.at(0) = build.folder / command_.words.at(0);
  command_.variables["SLURM_CONF"] = fmt::format("/proc/{}/fd/{}", getpid(), conf_file_);
  if (const auto libraries = build.folder / "lib"; exists(libraries)) {
    command_.variables["LD_LIBRARY_PATH"] = libraries;
    conf.Set("PluginDir", libraries);
  }
  if (NeedsIpv6(conf)) conf.Set("CommunicationParameters", "EnableIPv6");
  const std::string content = conf.Text();
  if (write(conf_file_, content.data(), content.size()) != std::ssize(content))
    throw std::system_error(errno, std::generic_category(), "cannot keep slurm.conf in memory");
}

Invocation::~Invocation() { close(conf_file_); }

Result<Answer> AskController(const Build& build, const ClientConf& conf) {
  static const RE2 heading(R"((?m)^# Slurm (\d\d\.\d\d))");
  const Invocation invocation(build, conf, {"berth-scheduler", "controller"});
  const auto output = OutputOf(invocation.command(), kLongestQuestion, Streams::kOutputAndErrors);
  if (!output) return Fail(text::Join(text::Split(output.error(), "\n"), "; "));
  Answer answer{.conf = ClientConf::Parse(*output)};
  if (!RE2::PartialMatch(*output, heading, &answer.release))
    return Fail("named no release: " + text::Quote(*output));
  return answer;
}

}  // namespace berth::launcher
