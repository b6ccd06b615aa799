#include "bridge/threads/program.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <optional>
#include <system_error>

namespace berth {
namespace {

constexpr std::size_t kLongestOutput = 1 << 20;

std::vector<std::string> EnvironmentWith(const StringMap& added) {
  std::vector<std::string> variables;
  for (char** inherited = environ; *inherited != nullptr; ++inherited) {
    const std::string_view variable = *inherited;
    if (!added.contains(variable.substr(0, variable.find('=')))) variables.emplace_back(variable);
  }
  for (const auto& [name, value] : added) variables.push_back(name + "=" + value);
  return variables;
}

std::vector<char*> Pointers(std::vector<std::string>& texts) {
  std::vector<char*> pointers;
  for (std::string& text : texts) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

Result<pid_t> Spawn(const Command& command, int output, int errors) {
  std::vector<std::string> words = command.words;
  std::vector<std::string> environment = EnvironmentWith(command.variables);
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, output, STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&files, errors, STDERR_FILENO);
  if (!command.reads_input) posix_spawn_file_actions_addopen(&files, 0, "/dev/null", O_RDONLY, 0);
  // Asio opens its sockets without close-on-exec.
  posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t none;
  sigemptyset(&none);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
  pid_t child = 0;
  const int error = posix_spawnp(&child, words.at(0).c_str(), &files, &attributes,
                                 Pointers(words).data(), Pointers(environment).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  if (error == 0) return child;
  return Fail("cannot be run: " + std::generic_category().message(error) +
              (command.install_hint.empty() ? "" : ". " + command.install_hint));
}

// Appends what arrives on `input` to `output`.
Result<void> Await(pid_t child, int input, Seconds limit, std::string& output) {
  using std::chrono::steady_clock;
  const auto deadline = steady_clock::now() + limit;
  std::optional<int> status;
  pollfd watched{.fd = input, .events = POLLIN};
  // A program may leave a daemon that holds the pipe open, so its exit counts, not the pipe's end.
  while (steady_clock::now() < deadline && output.size() <= kLongestOutput) {
    if (poll(&watched, 1, status ? 0 : 5) > 0) {
      std::array<char, 4096> buffer{};
      const ssize_t count = read(input, buffer.data(), buffer.size());
      if (count > 0) output.append(buffer.data(), count);
      if (count == 0) watched.fd = -1;
    } else if (status) {
      if (*status == 0) return {};
      return Fail(WIFEXITED(*status) ? "exited with status " + std::to_string(WEXITSTATUS(*status))
                                     : "was killed by a signal");
    } else if (int reported = 0; waitpid(child, &reported, WNOHANG) != 0) {
      status = reported;
    }
  }
  if (!status) {
    kill(child, SIGKILL);
    waitpid(child, nullptr, 0);
  }
  if (output.size() <= kLongestOutput)
    return Fail("did not finish in " + std::to_string(limit.count()) + " s");
  output.clear();
  return Fail("printed more than 1 MiB");
}

}  // namespace

Result<pid_t> StartProgram(const Command& command) {
  return Spawn(command, STDOUT_FILENO, STDERR_FILENO);
}

Result<std::string> OutputOf(const Command& command, Seconds limit, Streams streams) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return Fail("cannot be run: no pipe is available");
  const bool with_errors = streams == Streams::kOutputAndErrors;
  const auto child = Spawn(command, ends[1], with_errors ? ends[1] : STDERR_FILENO);
  close(ends[1]);
  std::string output;
  const auto ended = child.and_then([&](pid_t pid) { return Await(pid, ends[0], limit, output); });
  close(ends[0]);
  if (ended) return output;
  return Fail(ended.error() + (with_errors && !output.empty() ? ": " + output : ""));
}

}  // namespace berth
