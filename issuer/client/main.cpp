#include <CLI/CLI.hpp>
#include <csignal>
#include <iostream>

#include "bridge/model/number.h"
#include "issuer/client/kubeconfig.h"

namespace berth::issuer {
namespace {

namespace fs = std::filesystem;

constexpr Seconds kPatience{30};

std::string Variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

Result<Granted> Ask(const std::vector<Endpoint>& issuers) {
  const std::string id = Variable("SLURM_JOB_ID");
  const auto job = ParseNumber<std::uint32_t>(id.empty() ? "0" : id);
  if (!job) return Fail("SLURM_JOB_ID is not a number: outside a job, unset it");
  return RequestGrant(issuers, JobId{*job}, kPatience);
}

// At home, a job's other nodes can read it too.
Result<std::string> Save(const std::string& kubeconfig) {
  const fs::path home = Variable("HOME");
  if (home.is_absolute()) {
    if (auto saved = SaveKubeconfig(kubeconfig, home / ".kube")) return saved;
  }
  return SaveKubeconfig(kubeconfig, "/tmp");
}

Result<std::string> Run(bool wants_kubeconfig, const std::string& given_urls) {
  std::error_code error;
  const fs::path program = fs::read_symlink("/proc/self/exe", error);
  if (error) return Fail("cannot find its own file: " + error.message());
  const fs::path guard = program.parent_path().parent_path() / BERTH_GUARD_FOLDER;
  const auto issuers = IssuersAt(given_urls.empty() ? ReadGuardsUrls(guard) : given_urls);
  if (!issuers) return Fail(issuers.error());
  if (issuers->empty()) {
    return Fail("does not know where Berth is: have an administrator write its hold URL into " +
                (guard / ".berth-hold-endpoints").string() + ", or give --hold-url");
  }
  const auto granted = Ask(*issuers);
  if (!wants_kubeconfig) return granted.map(FormatExecCredential);
  std::vector<std::string> plugin{program, "token"};
  if (!given_urls.empty()) plugin.push_back("--hold-url=" + given_urls);
  return granted.and_then([&](const Granted& it) { return Save(FormatKubeconfig(it, plugin)); });
}

}  // namespace
}  // namespace berth::issuer

int main(int argc, char** argv) {
  std::signal(SIGPIPE, SIG_IGN);
  CLI::App app("Gives a Slurm user, or their job, a place in Kubernetes.", "berth");
  app.set_version_flag("--version", "berth " BERTH_VERSION);
  std::string hold_urls;
  app.add_option("--hold-url", hold_urls, "Where Berth is. Default: where the guard finds it")
      ->type_name("URL")
      ->envname("BERTH_HOLD_URL");
  const CLI::App* kubeconfig =
      app.add_subcommand("kubeconfig", "Write a kubeconfig, and print its path for KUBECONFIG")
          ->fallthrough();
  app.add_subcommand("token", "The kubeconfig's credential plugin; clients run it by themselves")
      ->fallthrough();
  app.require_subcommand(1);
  CLI11_PARSE(app, argc, argv);

  const auto output = berth::issuer::Run(kubeconfig->parsed(), hold_urls);
  if (!output) std::cerr << "berth: " << output.error() << "\n";
  // `export` hides a failure, and with an empty KUBECONFIG clients would turn to another cluster.
  if (output || kubeconfig->parsed()) std::cout << output.value_or("/dev/null") << "\n";
  return output ? 0 : 1;
}
