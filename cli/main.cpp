#include <unistd.h>

#include <CLI/CLI.hpp>
#include <atomic>
#include <csignal>
#include <iostream>
#include <thread>

#include "cli/commands.h"
#include "cli/completion.h"

namespace berth::cli {
namespace {

// As with `docker run`, so that a caller can tell it from the command's own statuses.
constexpr int kRunFailed = 125;

constexpr std::string_view kCompletionScript = R"(_kubectl_berth() {
  COMPREPLY=($(kubectl_complete-berth "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null | grep -v '^:'))
}
complete -F _kubectl_berth kubectl-berth
)";

struct Flags {
  ConnectionFlags connection;
  ReportFlags report;
  SandboxFlags run;
  std::string output;
  std::string shell;
};

void DescribeRun(CLI::App& run, SandboxFlags& flags) {
  const auto text = [&](const char* names, auto& value, const char* type, const char* help) {
    return run.add_option(names, value, help)->type_name(type)->allow_extra_args(false);
  };
  text("-p,--profile", flags.profile, "NAME", "Its Slurm settings, namespace and egress apply");
  text("-a,--annotation", flags.annotations, "KEY=VALUE",
       "Repeatable. A key needs no prefix: partition=gpu, user-id=2001, parent-job=17");
  text("-e,--env", flags.environment, "NAME=VALUE", "Repeatable");
  text("--image", flags.image, "IMAGE", "The container's image")->capture_default_str();
  text("--cpu", flags.cpu, "QUANTITY", "Default: the profile's, else 1");
  text("--memory", flags.memory, "QUANTITY", "Default: the profile's, else 256Mi");
  text("--gpus", flags.gpus, "COUNT", "Of nvidia.com/gpu");
  text("--egress", flags.egress, "MODE", "One of the profile's modes, in place of its default");
  text("--timeout", flags.timeout, "DURATION", "Give up if it has not started by then, as in 5m");
  run.add_flag("--keep", flags.keep, "Leave the pod behind");
  run.add_flag("-q,--quiet", flags.quiet, "Show no progress");
  run.add_option("COMMAND", flags.command, "The command and its arguments, after --")
      ->type_name("")
      ->required();
  run.positionals_at_end();
  run.footer(R"(
Output goes to standard output and progress to standard error. The exit status is the command's,
or 125 if it could not run or was stopped by Slurm.

Examples:
  kubectl berth run --profile slurm -- echo hello
  kubectl berth run -a partition=gpu --gpus 1 --image my/trainer -- nvidia-smi)");
}

void Describe(CLI::App& app, Flags& flags) {
  app.set_version_flag("--version", "kubectl-berth " BERTH_VERSION);
  app.footer("\nRun `kubectl berth COMMAND --help` for a command's options.");

  CLI::App& queue = *app.add_subcommand("queue", "List pods with their Slurm jobs");
  queue.add_flag("-w,--watch", flags.report.watch,
                 "Then print each pod again when it changes; with -o json, one object a line");
  queue.footer("\nExample:\n  kubectl berth queue -A -w");

  CLI::App& why = *app.add_subcommand("why", "Say in plain words why a pod waits or has stopped");
  why.add_option("POD", flags.report.subject, "The pod's name, or the id of its Slurm job")
      ->type_name("")
      ->required();
  why.footer("\nExamples:\n  kubectl berth why -n research trainer-0\n  kubectl berth why 4711");

  CLI::App& partitions =
      *app.add_subcommand("partitions", "Show what is free in each partition, and its limits");

  CLI::App& usage =
      *app.add_subcommand("usage", "Show what each namespace, user and account requests and holds");
  usage.add_option("--by", flags.report.by, "What to add up by, with commas. Default: all three")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->check(CLI::IsMember({"namespace", "user", "account"}));
  usage.footer("\nExample:\n  kubectl berth usage -A --by account");

  for (CLI::App* command : {&queue, &usage}) {
    command->add_flag("-A,--all-namespaces", flags.report.all_namespaces, "In every namespace");
    command
        ->add_option("-l,--selector", flags.report.selector,
                     "Only pods with these labels, as in app=web")
        ->type_name("LABELS");
  }

  CLI::App& run = *app.add_subcommand("run", "Run a command in a sandbox that Slurm places");
  DescribeRun(run, flags.run);

  for (CLI::App* command : {&queue, &why, &partitions, &usage, &run}) {
    command->add_option("-o,--output", flags.output, "Default: table, which is plain text")
        ->check(CLI::IsMember({"table", "json"}));
  }

  // kubectl takes a plugin's flags after the command; people also put them before it.
  for (CLI::App* command : {&app, &queue, &why, &partitions, &usage, &run}) {
    ConnectionFlags& to = flags.connection;
    command->add_option("-n,--namespace", to.ns, "Default: that of the context")->type_name("NAME");
    command->add_option("--kubeconfig", to.kubeconfig, "Default: $KUBECONFIG, else ~/.kube/config")
        ->type_name("FILE");
    command->add_option("--context", to.context, "Default: the current one")->type_name("NAME");
    command
        ->add_option("--berth-namespace", to.berth_namespace,
                     "Where Berth runs, if it is not found")
        ->type_name("NAME");
  }

  CLI::App& completion = *app.add_subcommand("completion", "Print a completion script");
  completion.add_option("SHELL", flags.shell)->check(CLI::IsMember({"bash", "zsh"}))->required();
  completion.footer(R"(
`kubectl berth` needs no script: kubectl's own completion covers it while kubectl_complete-berth
is on the PATH. For kubectl-berth on its own:
  source <(kubectl-berth completion bash))");
}

// The first signal asks for a clean-up; the second ends the program at once.
int RunUntilSignalled(const Flags& flags) {
  static sigset_t signals;
  static std::stop_source stop;
  static std::atomic<int> received = 0;
  sigemptyset(&signals);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) sigaddset(&signals, signal);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  std::signal(SIGPIPE, SIG_IGN);
  std::thread([] {
    int signal = 0;
    sigwait(&signals, &signal);
    received = signal;
    stop.request_stop();
    Say("cleaning up");
    sigwait(&signals, &signal);
    _exit(128 + signal);
  }).detach();

  const Result<int> status = Session::Open(flags.connection).and_then([&](const Session& session) {
    return Run(session, flags.run, stop.get_token());
  });
  if (received != 0) return 128 + received;
  if (!status) Say(status.error());
  return status.value_or(kRunFailed);
}

int Main(int argc, char** argv) {
  Flags flags;
  CLI::App app("Shows and runs pods that Slurm places. It needs only a kubeconfig.",
               "kubectl berth");
  Describe(app, flags);
  if (std::string_view(argv[0]).ends_with("kubectl_complete-berth")) {
    return Complete(app, {argv + 1, argv + argc});
  }
  app.require_subcommand(0, 1);
  CLI11_PARSE(app, argc, argv);

  if (app.get_subcommands().empty()) {
    std::cout << app.help();
    return 0;
  }
  if (app.got_subcommand("completion")) {
    if (flags.shell == "zsh") std::cout << "autoload -U +X bashcompinit && bashcompinit\n";
    std::cout << kCompletionScript;
    return 0;
  }
  flags.report.json = flags.run.json = flags.output == "json";
  if (app.got_subcommand("run")) return RunUntilSignalled(flags);
  const Result<int> status = Session::Open(flags.connection).and_then([&](const Session& session) {
    if (app.got_subcommand("why")) return Why(session, flags.report);
    if (app.got_subcommand("partitions")) return Partitions(session, flags.report);
    if (app.got_subcommand("usage")) return Usage(session, flags.report);
    return Queue(session, flags.report);
  });
  if (!status) Say(status.error());
  return status.value_or(1);
}

}  // namespace
}  // namespace berth::cli

int main(int argc, char** argv) { return berth::cli::Main(argc, argv); }
