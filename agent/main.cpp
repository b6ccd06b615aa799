// berth-agent: pins the containers of Berth's pods to their jobs' cores.

#include <CLI/CLI.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/local/stream_protocol.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/write.hpp>
#include <filesystem>
#include <iostream>

#include "agent/session.h"
#include "bridge/log/log.h"

namespace berth::agent {
namespace {

namespace asio = boost::asio;
using Tcp = asio::ip::tcp;
using Local = asio::local::stream_protocol;

// Containers that start meanwhile are not pinned until the agent is back.
constexpr Duration kBetweenConnections{250};

struct Flags {
  PinnerOptions pinner;
  std::string socket = "/var/run/nri/nri.sock";
  std::uint16_t ready_port = 8083;
  std::string ready_if_exists;
  bool verbose = false;
};

// Keeps a session with the runtime going. It waits only in the event loop, so that probes and
// signals are answered meanwhile.
class Agent {
 public:
  explicit Agent(Flags flags) : flags_(std::move(flags)) {
    stop_signals_.async_wait([this](const ErrorCode&, int) { events_.stop(); });
  }

  void Serve() {
    const bool is_always_ready = std::filesystem::exists(flags_.ready_if_exists);
    if (is_always_ready) OpenReadyPort();
    std::string last_problem;
    while (true) {
      const std::string problem = Converse();
      if (events_.stopped()) return;
      if (is_at_work_ || problem != last_problem) {
        Log(LogLevel::kWarning, "not pinning containers: check that the runtime has NRI enabled",
            {{"socket", flags_.socket}, {"error", problem}});
      }
      last_problem = problem;
      is_at_work_ = false;
      if (!is_always_ready) ready_port_.close();
      events_.run_for(kBetweenConnections);
    }
  }

 private:
  using ErrorCode = boost::system::error_code;

  // Returns why the connection has ended.
  std::string Converse() {
    Local::socket socket(events_);
    ErrorCode error;
    if (socket.connect(Local::endpoint(flags_.socket), error)) return error.message();
    Result<Topology> topology = ReadTopology();
    if (!topology) return topology.error();
    const Pinner pinner(flags_.pinner, std::move(*topology));
    Session session(pinner);
    std::string heard(std::size_t{1} << 16, '\0');
    Result<std::string> reply = session.Greet();
    while (reply) {
      asio::write(socket, asio::buffer(*reply), error);
      if (error) return error.message();
      if (session.IsAtWork() && !is_at_work_) BeginWork();
      if (!AwaitBytes(socket)) return "";
      const std::size_t count = socket.read_some(asio::buffer(heard), error);
      if (error) return error.message();
      reply = session.Hear(std::string_view(heard).substr(0, count));
    }
    return reply.error();
  }

  // Returns false if the agent is told to stop first.
  bool AwaitBytes(Local::socket& socket) {
    has_bytes_ = false;
    socket.async_wait(Local::socket::wait_read, [this](const ErrorCode&) { has_bytes_ = true; });
    while (!has_bytes_ && !events_.stopped()) events_.run_one();
    return has_bytes_;
  }

  void BeginWork() {
    is_at_work_ = true;
    if (!ready_port_.is_open()) OpenReadyPort();
    Log(LogLevel::kInfo, "pinning containers");
  }

  // The kubelet probes it, which is how the scheduler learns that the agent is at work.
  void OpenReadyPort() {
    ErrorCode no_ipv6;
    const Tcp protocol = ready_port_.open(Tcp::v6(), no_ipv6) ? Tcp::v4() : Tcp::v6();
    ready_port_ = Tcp::acceptor(events_, Tcp::endpoint(protocol, flags_.ready_port));
    AnswerProbes();
  }

  void AnswerProbes() {
    ready_port_.async_accept([this](const ErrorCode& error, const Tcp::socket&) {
      if (error != asio::error::operation_aborted && ready_port_.is_open()) AnswerProbes();
    });
  }

  const Flags flags_;
  asio::io_context events_;
  asio::signal_set stop_signals_{events_, SIGTERM, SIGINT};
  Tcp::acceptor ready_port_{events_};
  bool is_at_work_ = false;
  bool has_bytes_ = false;
};

int Run(int argc, char** argv) {
  Flags flags;
  CLI::App app("Pins the containers of Berth's pods to the cores of their Slurm jobs.");
  app.option_defaults()->always_capture_default();
  app.set_version_flag("--version", "berth-agent " BERTH_VERSION);
  app.add_option("--socket", flags.socket, "The container runtime's NRI socket");
  app.add_option("--instance", flags.pinner.instance,
                 "The installation of Berth whose pods are pinned");
  app.add_option("--namespace", flags.pinner.namespaces, "Only pods of these namespaces");
  app.add_flag(
      "--let-pods-burst", flags.pinner.lets_pods_burst,
      "Raise a quota that Berth set to all of the job's cores. Only with Berth's admission policy");
  app.add_option("--cgroup-root", flags.pinner.cgroup_root, "Where the Node's cgroups are mounted");
  app.add_option("--ready-port", flags.ready_port, "Open while the runtime listens to the agent");
  app.add_option("--ready-if-exists", flags.ready_if_exists,
                 "A file that marks a Node without NRI, where that port is always open");
  app.add_flag("--verbose", flags.verbose, "Log each container that is pinned");
  CLI11_PARSE(app, argc, argv);
  if (flags.verbose) SetLogLevel(LogLevel::kDebug);
  Agent(std::move(flags)).Serve();
  return 0;
}

}  // namespace
}  // namespace berth::agent

int main(int argc, char** argv) {
  try {
    return berth::agent::Run(argc, argv);
  } catch (const std::exception& failure) {
    std::cerr << "berth-agent: " << failure.what() << "\n";
    return 1;
  }
}
