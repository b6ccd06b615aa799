#include <malloc.h>

#include <CLI/CLI.hpp>
#include <iostream>

#include "bridge/policy/settings.h"
#include "bridge/slurm/slurm.h"
#include "issuer/serve.h"
#include "scheduler/doctor/doctor.h"
#include "scheduler/runtime/installation.h"
#include "scheduler/runtime/serve.h"

namespace {

void SetKillWait(berth::runtime::Flags& flags, const std::string& text) {
  const auto duration = berth::ParseDuration(text);
  if (!duration) throw CLI::ValidationError("--slurm-kill-wait", duration.error());
  flags.kill_wait = std::chrono::floor<berth::Seconds>(*duration);
}

using Task = std::function<berth::Result<int>(const berth::Config&, berth::kube::Client&,
                                              berth::slurm::Slurm&)>;

// Runs a subcommand with the configuration and the connections that the scheduler would have.
berth::Result<int> RunTask(const berth::runtime::Flags& flags, const Task& task) {
  const auto config = berth::LoadConfig(flags.config_files);
  if (!config) return berth::Fail(config.error());
  const auto client = berth::kube::Connect(flags.kubeconfig);
  if (!client) return berth::Fail(client.error());
  return task(berth::runtime::Effective(*config, flags, (*client)->DefaultNamespace()), **client,
              *berth::slurm::Open());
}

}  // namespace

int main(int argc, char** argv) {
  // Each of glibc's arenas keeps the space of the longest job list that passed through it.
  mallopt(M_ARENA_MAX, 2);
  // glibc would raise this by itself, and then keep a list's large buffers too.
  mallopt(M_MMAP_THRESHOLD, 128 << 10);
  berth::runtime::Flags flags;
  CLI::App app("A Kubernetes scheduler that lets Slurm place pods.", "berth-scheduler");
  app.set_version_flag("--version", "berth-scheduler " BERTH_VERSION ", built for Slurm " +
                                        berth::slurm::BuiltFor());
  app.add_option("--config", flags.config_files,
                 "Configuration; later files are merged over earlier")
      ->type_name("FILE")
      ->allow_extra_args(false);
  app.add_option("--kubeconfig", flags.kubeconfig, "Default: $KUBECONFIG, else the service account")
      ->type_name("FILE");
  app.add_option("--scheduler-name", flags.scheduler_names,
                 "A schedulerName to answer to; repeatable. Default: slurm-scheduler")
      ->type_name("NAME")
      ->allow_extra_args(false);
  app.add_option_function<std::string>(
         "--slurm-kill-wait", [&](const std::string& text) { SetKillWait(flags, text); },
         "Overrides the KillWait read from Slurm, such as 30s")
      ->type_name("DURATION");
  app.add_option("--listen", flags.listen, "For /metrics, /healthz and /readyz")
      ->type_name("HOST:PORT")
      ->capture_default_str();
  app.add_option("--hold-listen", flags.hold_listen, "For the guard and the batch script")
      ->type_name("HOST:PORT")
      ->capture_default_str();
  berth::DoctorOptions doctor_options;
  CLI::App* doctor =
      app.add_subcommand("doctor", "Check the installation, and give the fix for each fault")
          ->fallthrough();
  doctor->add_flag("--strict", doctor_options.strict, "Fail on warnings too");
  doctor
      ->add_option("--user", doctor_options.user,
                   "Try a placeholder as this user; root is spared most limits")
      ->type_name("UID|NAME")
      ->check([](const std::string& user) {
        const auto value = berth::CanonicalValue(berth::KeyOf(berth::Setting::kUserId), user);
        return value && *value == user && !user.empty() ? "" : "give a uid or a login name";
      });
  bool evict = false;
  CLI::App* vacate =
      app.add_subcommand("vacate",
                         "Succeed once no placeholder is left; run it before uninstalling")
          ->fallthrough();
  vacate->add_flag("--evict", evict, "Cancel the placeholders, which evicts their pods");
  berth::issuer::Options issuer_options;
  CLI::App* issuer =
      app.add_subcommand("issuer", "Give Slurm's users and jobs Kubernetes tokens")->fallthrough();
  issuer->add_option("--token-listen", issuer_options.listen, "For the command berth, over TLS")
      ->type_name("HOST:PORT")
      ->capture_default_str();
  issuer
      ->add_option("--role", issuer_options.role,
                   "The ClusterRole that users get in their namespace")
      ->type_name("NAME")
      ->required();
  CLI::App* controller = app.add_subcommand(
      "controller", "Print the release of Slurm's controller, and how a client reaches it");
  app.require_subcommand(0, 1);
  CLI11_PARSE(app, argc, argv);

  berth::Result<int> status;
  if (*doctor) {
    status = RunTask(flags, [&](auto& config, auto& client, auto& slurm) {
      return berth::RunDoctor(config, client, slurm, doctor_options);
    });
  } else if (*vacate) {
    status = RunTask(flags, [&](auto& config, auto& client, auto& slurm) {
      return berth::runtime::ReadInstallation(client, config).map([&](const auto& installation) {
        return berth::RunVacate(installation, slurm, evict);
      });
    });
  } else if (*controller) {
    const auto description = berth::slurm::DescribeController();
    std::cout << description.value_or("");
    status = description ? berth::Result<int>(0) : berth::Fail(description.error().message);
  } else if (*issuer) {
    issuer_options.kubeconfig = flags.kubeconfig;
    issuer_options.health_listen = flags.listen;
    status = berth::LoadConfig(flags.config_files)
                 .and_then([&](const auto& config) {
                   return berth::issuer::Serve(berth::runtime::Effective(config, flags, ""),
                                               issuer_options);
                 })
                 .map([] { return 0; });
  } else {
    status = berth::runtime::Serve(flags, BERTH_VERSION).map([] { return 0; });
  }
  if (!status) std::cerr << "berth-scheduler: " << status.error() << "\n";
  return status.value_or(1);
}
