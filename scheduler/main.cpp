#include <CLI/CLI.hpp>
#include <iostream>

#include "bridge/slurm/slurm.h"
#include "scheduler/runtime/serve.h"

namespace {

void SetKillWait(berth::runtime::Flags& flags, const std::string& text) {
  const auto duration = berth::ParseDuration(text);
  if (!duration) throw CLI::ValidationError("--slurm-kill-wait", duration.error());
  flags.kill_wait = std::chrono::floor<berth::Seconds>(*duration);
}

}  // namespace

int main(int argc, char** argv) {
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
  CLI11_PARSE(app, argc, argv);

  if (const auto served = berth::runtime::Serve(flags, BERTH_VERSION); !served) {
    std::cerr << "berth-scheduler: " << served.error() << "\n";
    return 1;
  }
  return 0;
}
