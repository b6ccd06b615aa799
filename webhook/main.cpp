#include <malloc.h>

#include <CLI/CLI.hpp>
#include <iostream>

#include "bridge/log/log.h"
#include "bridge/policy/reloader.h"
#include "bridge/threads/stop_signals.h"
#include "bridge/threads/worker_pool.h"
#include "webhook/service.h"

namespace berth {
namespace {

struct Flags {
  std::vector<std::string> config_files;
  std::string kubeconfig;
  // A review carries an object twice, and the API server takes objects of up to 3 MiB.
  http::ServerOptions admission{.listen = ":9443",
                                .max_body_bytes = 8 << 20,
                                .max_bytes_held = 128 << 20,
                                .max_connections = 256};
  http::ServerOptions metrics{.listen = ":8082"};
};

int Complain(const std::string& problem) {
  std::cerr << "berth-webhook: " << problem << "\n";
  return 1;
}

int CheckConfig(const std::vector<std::string>& files) {
  const Result<Config> config = LoadConfig(files);
  if (!config) return Complain(config.error());
  std::cout << FormatConfig(*config);
  return 0;
}

int Serve(const Flags& flags) {
  const StopSignals signals;
  ConfigReloader reloader(flags.config_files);
  Result<Config> config = reloader.Load();
  if (!config) return Complain(config.error());
  if (flags.admission.certificate_file.empty() || flags.admission.key_file.empty()) {
    return Complain("give --tls-cert and --tls-key: the API server calls webhooks over HTTPS");
  }
  const auto client = kube::Connect(flags.kubeconfig);
  if (!client) return Complain(client.error());

  WebhookService service(**client, std::move(*config));
  WorkerPool workers(8, flags.admission.max_connections);
  const auto admission =
      http::Server::Start(flags.admission, [&](http::Request request, const http::Reply& reply) {
        if (!workers.Post([&service, reply, request = std::move(request)] {
              reply(service.Admit(request));
            })) {
          reply({503, "Berth's webhook is overloaded or stopping\n"});
        }
      });
  if (!admission) return Complain(admission.error());
  const auto metrics = http::Server::Start(
      flags.metrics, [&](const http::Request& request, const http::Reply& reply) {
        reply(service.Report(request));
      });
  if (!metrics) return Complain(metrics.error());
  Log(LogLevel::kInfo, "serving",
      {{"version", BERTH_VERSION},
       {"port", std::to_string((*admission)->Port())},
       {"metricsPort", std::to_string((*metrics)->Port())}});

  while (!signals.ArriveWithin(Duration(500))) {
    if (auto changed = reloader.Poll()) service.Reconfigure(std::move(*changed));
  }
  Log(LogLevel::kInfo, "stopping");
  workers.Finish();
  return 0;
}

}  // namespace
}  // namespace berth

int main(int argc, char** argv) {
  // Each of glibc's arenas would keep the space of the largest review that passed through it.
  mallopt(M_ARENA_MAX, 2);
  berth::Flags flags;
  std::vector<std::string> to_check;
  CLI::App app("Berth's admission webhook: applies profiles and refuses pods that could never run.",
               "berth-webhook");
  app.set_version_flag("--version", "berth-webhook " BERTH_VERSION);
  app.add_option("--config", flags.config_files,
                 "Configuration; later files are merged over earlier")
      ->type_name("FILE");
  app.add_option("--check-config", to_check,
                 "Print the effective configuration, or the error, and exit")
      ->type_name("FILE");
  app.add_option("--kubeconfig", flags.kubeconfig, "Default: $KUBECONFIG, else the service account")
      ->type_name("FILE");
  app.add_option("--tls-cert", flags.admission.certificate_file, "Serving certificate, PEM")
      ->type_name("FILE");
  app.add_option("--tls-key", flags.admission.key_file, "Its key, PEM")->type_name("FILE");
  app.add_option("--listen", flags.admission.listen, "Where the API server calls, over HTTPS")
      ->type_name("HOST:PORT")
      ->capture_default_str();
  app.add_option("--metrics-listen", flags.metrics.listen, "For /metrics, /healthz and /readyz")
      ->type_name("HOST:PORT")
      ->capture_default_str();
  CLI11_PARSE(app, argc, argv);

  if (to_check.empty()) return berth::Serve(flags);
  to_check.insert(to_check.begin(), flags.config_files.begin(), flags.config_files.end());
  return berth::CheckConfig(to_check);
}
