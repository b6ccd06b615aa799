#include "scheduler/runtime/serve.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <array>
#include <mutex>
#include <thread>

#include "bridge/http/server.h"
#include "bridge/kube/lease.h"
#include "bridge/kube/pause.h"
#include "bridge/policy/reloader.h"
#include "bridge/protocol/hold_path.h"
#include "bridge/threads/stop_signals.h"
#include "scheduler/runtime/hold_key.h"
#include "scheduler/runtime/installation.h"
#include "scheduler/runtime/term.h"

namespace berth::runtime {
namespace {

constexpr Duration kBeat{50};
constexpr int kBeatsPerReload = 10;
constexpr Seconds kBetweenProbes{2};

std::string HostName() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

// One process: it serves its endpoints always, and runs a Term while it leads.
class Replica {
 public:
  Replica(kube::Client& client, const std::string& version)
      : client_(client), metrics_(version, slurm::BuiltFor()) {
    health_.Set(Dependency::kKubernetes, "start-up", "not reached yet");
    health_.Set(Dependency::kSlurm, "controller", "not reached yet");
  }

  http::Response Report(const http::Request& request) {
    if (request.path == "/metrics") {
      return {200, metrics_.Render(health_), "text/plain; version=0.0.4; charset=utf-8"};
    }
    if (request.path == "/healthz") return {200, "ok\n"};
    if (request.path != "/readyz") return {404, "try /metrics, /healthz or /readyz\n"};
    if (std::string problems = health_.Problems(); !problems.empty()) return {503, problems};
    const std::lock_guard lock(mutex_);
    if (term_ ? !term_->Recovered() : Spell() != 0) return {503, "reading pods and jobs\n"};
    return {200, term_ ? "ok: leading\n" : "ok: standing by\n"};
  }

  void Hold(const http::Request& request, const http::Reply& reply) {
    const auto answer = [this, reply](int status, const char* word, const std::string& proof = "") {
      metrics_.CountHoldRequest(word);
      reply({status, fmt::format("{}\n{}{}", word, proof, proof.empty() ? "" : "\n")});
    };
    const auto path = ParseHoldPath(request.path);
    if (request.method != "GET" || !path) return answer(404, "unknown");
    const std::lock_guard lock(mutex_);
    const bool asked =
        term_ && term_->Recovered() && Spell() == spell_ &&
        term_->AskHold(*path, ParseHoldQuery(request.query), [answer](const core::AnswerHold& it) {
          answer(200, it.released ? "released" : "wait", it.proof);
        });
    if (!asked) answer(503, "unavailable");
  }

  void Run(Config config, const std::function<std::optional<Result<Config>>()>& reload,
           const std::string& identity, const StopSignals& signals) {
    const std::jthread probe([this](std::stop_token stop) { ProbeSlurm(stop); });
    if (!Join(config, identity, signals)) return;
    for (int beat = 1; !signals.ArriveWithin(kBeat); ++beat) {
      if (const auto edited = beat % kBeatsPerReload == 0 ? reload() : std::nullopt) {
        Reconfigure(config, *edited);
      }
      const std::uint64_t spell = Spell();
      if (spell == spell_) continue;
      EndTerm();
      if (spell != 0) BeginTerm(config, spell);
    }
    Log(LogLevel::kInfo, "stopping; running pods are left alone");
    EndTerm();
    const std::lock_guard lock(mutex_);
    elects_ = true;
    elector_.reset();
  }

 private:
  std::uint64_t Spell() const { return elector_ ? elector_->Term() : (elects_ ? 0 : 1); }

  Result<void> ReadIdentity(const Config& config) {
    const auto installation = ReadInstallation(client_, config);
    if (!installation) return Fail("namespace kube-system: " + installation.error());
    installation_ = *installation;
    // An observer releases no node.
    if (config.observe) return {};
    return ObtainHoldKey(client_, config).map([this](const std::string& key) { hold_key_ = key; });
  }

  // Returns false if it is told to stop first.
  bool Join(const Config& config, const std::string& identity, const StopSignals& signals) {
    for (Result<void> read; !(read = ReadIdentity(config));) {
      health_.Set(Dependency::kKubernetes, "start-up", read.error());
      Log(LogLevel::kError, "cannot start yet", {{"error", read.error()}});
      if (signals.ArriveWithin(Seconds(1))) return false;
    }
    const std::lock_guard lock(mutex_);
    // An observer writes nothing that matters, and must not keep the lease from a Berth that does.
    const auto& election = config.leader_election;
    elects_ = election.enabled && !config.observe;
    if (elects_) {
      health_.Set(Dependency::kKubernetes, "lease", "not read yet");
      elector_ = kube::Elector::Start(
          client_,
          {config.own_namespace, config.instance, identity, election.lease_duration,
           election.renew_deadline, election.retry_period,
           [this] { return health_.IsUp(Dependency::kSlurm); }},
          [this](const kube::Response& response) {
            const bool fine = response.Ok() || response.status == 409;
            health_.Set(Dependency::kKubernetes, "lease", fine ? "" : response.Problem());
          });
    }
    health_.Forget("start-up");
    return true;
  }

  // A leader's polls tell whether Slurm answers. A standby has to ask.
  void ProbeSlurm(const std::stop_token& stop) {
    for (; !stop.stop_requested(); kube::Pause(kBetweenProbes, stop)) {
      if (spell_ != 0) continue;
      const auto settings = health_.WatchSlurmCall([this] { return slurm_->ReadSettings(); });
      health_.Set(Dependency::kSlurm, "controller", settings ? "" : settings.error().message);
    }
  }

  void BeginTerm(const Config& config, std::uint64_t spell) {
    Log(LogLevel::kInfo, "leading", {{"installation", installation_}});
    auto term = Term::Start({config, installation_, HoldKey(hold_key_), client_, *slurm_, metrics_,
                             health_, [this, spell] { return Spell() == spell; }});
    const std::lock_guard lock(mutex_);
    term_ = std::move(term);
    spell_ = spell;
    metrics_.SetLeader(true);
  }

  void EndTerm() {
    std::unique_lock lock(mutex_);
    std::unique_ptr<Term> term = std::move(term_);
    spell_ = 0;
    lock.unlock();
    if (!term) return;
    metrics_.SetLeader(false);
    // Said first: ending a term waits for calls that hang, although it makes no new ones.
    Log(LogLevel::kInfo, "stopped leading");
    term.reset();
  }

  void Reconfigure(Config& config, Result<Config> edited) {
    if (edited && (edited->instance != config.instance || edited->observe != config.observe ||
                   edited->own_namespace != config.own_namespace ||
                   edited->leader_election != config.leader_election)) {
      edited = Fail("instance, namespace, mode and leaderElection change only with a restart");
    }
    metrics_.SetConfigValid(edited.has_value());
    if (!edited) {
      return Log(LogLevel::kError, "keeping the last good configuration",
                 {{"error", edited.error()}});
    }
    Log(LogLevel::kInfo, "configuration changed");
    config = std::move(*edited);
    EndTerm();
  }

  kube::Client& client_;
  const std::unique_ptr<slurm::Slurm> slurm_ = slurm::Open();
  Metrics metrics_;
  Health health_;
  std::string installation_;
  std::string hold_key_;

  std::mutex mutex_;  // The main thread holds it to change these, and servers to read them.
  bool elects_ = true;
  std::unique_ptr<kube::Elector> elector_;
  std::unique_ptr<Term> term_;
  std::atomic<std::uint64_t> spell_ = 0;  // The one that term_ runs for.
};

}  // namespace

Config Effective(Config config, const Flags& flags, const std::string& default_namespace) {
  if (!flags.scheduler_names.empty()) config.scheduler.names = flags.scheduler_names;
  if (flags.kill_wait) config.slurm.kill_wait = flags.kill_wait;
  if (config.own_namespace.empty()) config.own_namespace = default_namespace;
  if (config.scheduler.namespaces.empty()) config.scheduler.namespaces = {config.own_namespace};
  return config;
}

Result<void> Serve(const Flags& flags, const std::string& version) {
  const StopSignals signals;
  ConfigReloader reloader(flags.config_files);
  const Result<Config> loaded = reloader.Load();
  if (!loaded) return Fail(loaded.error());
  const auto client = kube::Connect(flags.kubeconfig);
  if (!client) return Fail(client.error());

  Replica replica(**client, version);
  const auto reports = http::Server::Start(
      {.listen = flags.listen}, [&](const http::Request& request, const http::Reply& reply) {
        reply(replica.Report(request));
      });
  if (!reports) return Fail("--listen: " + reports.error());
  const auto holds =
      http::Server::Start({.listen = flags.hold_listen,
                           .max_header_bytes = 1024,
                           .request_timeout = Seconds(3),
                           .idle_timeout = Seconds(3)},
                          [&](const http::Request& request, const http::Reply& reply) {
                            replica.Hold(request, reply);
                          });
  if (!holds) return Fail("--hold-listen: " + holds.error());

  // No other live process has this host's port, so a restart may take its lease back at once.
  const std::string address = fmt::format("{}:{}", HostName(), (*holds)->Port());
  const auto complete = [&](Config config) {
    auto& endpoints = config.placeholder.hold_endpoints;
    if (endpoints.empty()) endpoints = {address};
    return Effective(std::move(config), flags, (*client)->DefaultNamespace());
  };
  const Config config = complete(*loaded);
  Log(LogLevel::kInfo, "starting",
      {{"version", version},
       {"slurm", slurm::BuiltFor()},
       {"mode", config.observe ? "observe" : "schedule"},
       {"flags", fmt::format("--scheduler-name={}{}",
                             fmt::join(config.scheduler.names, " --scheduler-name="),
                             config.slurm.kill_wait ? fmt::format(" --slurm-kill-wait={}s",
                                                                  config.slurm.kill_wait->count())
                                                    : "")},
       {"hold", fmt::format("{}", fmt::join(config.placeholder.hold_endpoints, " "))}});
  const auto reload = [&]() -> std::optional<Result<Config>> {
    const auto edited = reloader.Poll();
    return edited ? std::optional(edited->map(complete)) : std::nullopt;
  };
  replica.Run(config, reload, address, signals);
  return {};
}

}  // namespace berth::runtime
