#include <fmt/format.h>
#include <fmt/ranges.h>

#include <CLI/CLI.hpp>

#include "bench/loads.h"

namespace berth::bench {
namespace {

Samples Measure(const std::string& load, const Subject& subject, std::size_t count, int rate,
                bool keep) {
  const auto client = kube::Connect("");
  if (!client) throw std::runtime_error(client.error());
  Fleet fleet(**client, subject);
  if (load == "churn") return Churn(fleet, count, rate);
  if (load == "cancel") return Cancel(fleet, **client, count);
  const std::map<std::string, Samples (*)(Fleet&, std::size_t)> loads = {{"latency", Latency},
                                                                         {"lone", Lone},
                                                                         {"burst", Burst},
                                                                         {"backlog", Backlog},
                                                                         {"release", Release}};
  Samples samples = loads.at(load)(fleet, count);
  if (!keep) fleet.EndAll();
  return samples;
}

}  // namespace
}  // namespace berth::bench

int main(int argc, char** argv) {
  CLI::App app(
      "Measures any Kubernetes scheduler, in the cluster of $KUBECONFIG, and prints the samples "
      "as a JSON array: pods a second for a burst, otherwise milliseconds.");
  berth::bench::Subject subject;
  std::string load;
  std::size_t count = 100;
  int rate = 50;
  bool keep = false;
  bool is_gang = false;
  app.add_option("load", load, "What to measure")
      ->required()
      ->check(CLI::IsMember({"latency", "lone", "burst", "churn", "backlog", "release", "cancel"}));
  app.add_option("--pods", count, "How many pods")->check(CLI::Range(1, 100'000));
  app.add_option("--rate", rate, "Pods a second, for churn")->check(CLI::Range(1, 200));
  app.add_option("--scheduler-name", subject.scheduler_name, "The pods' spec.schedulerName");
  app.add_option("--namespace", subject.ns, "Where to make them");
  app.add_option("--partition", subject.partition, "Their Slurm partition");
  app.add_option("--user-id", subject.user_id, "Their Slurm user");
  app.add_option("--cpu", subject.cpu, "What each requests, such as 100m");
  app.add_flag("--pool", subject.pooled, "Let them share placeholders");
  app.add_flag("--gang", is_gang, "Make them one gang, where no controller would run its Job");
  app.add_option("--bind-to", subject.bind_to, "Bind each to this Node, as if with no scheduler");
  app.add_flag("--no-kubelets", subject.no_kubelets, "Report each pod's end, as no kubelet will");
  app.add_flag("--keep", keep, "Leave the pods; they have the label berth-bench");
  CLI11_PARSE(app, argc, argv);
  if (is_gang) subject.gang_size = count;
  try {
    fmt::print("[{:.2f}]\n",
               fmt::join(berth::bench::Measure(load, subject, count, rate, keep), ","));
  } catch (const std::exception& failure) {
    fmt::print(stderr, "berth-bench: {}\n", failure.what());
    return 1;
  }
}
