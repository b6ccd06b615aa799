#include "bridge/kube/credentials.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <nlohmann/json.hpp>
#include <system_error>

#include "bridge/kube/codec.h"
#include "bridge/kube/codec/base64.h"

namespace berth::kube {
namespace {

using nlohmann::json;
using std::chrono::steady_clock;

// The kubelet replaces a token with at least two minutes of its life left.
constexpr Seconds kRereadFilesEvery{60};
constexpr std::size_t kMaxPluginOutput = 1 << 20;

std::vector<std::string> PluginEnvironment(const Access& access, const std::string& authority_pem,
                                           bool interactive) {
  json spec = {{"interactive", interactive}};
  if (access.exec->wants_cluster) {
    spec["cluster"] = {{"server", access.server},
                       {"tls-server-name", access.tls_server_name},
                       {"insecure-skip-tls-verify", !access.verify},
                       {"certificate-authority-data", ToBase64(authority_pem)}};
  }
  StringMap added = access.exec->environment;
  added["KUBERNETES_EXEC_INFO"] = DumpJson(
      {{"apiVersion", access.exec->api_version}, {"kind", "ExecCredential"}, {"spec", spec}});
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

Result<pid_t> Spawn(const ExecPlugin& exec, std::vector<std::string> environment, bool interactive,
                    int output) {
  std::vector<std::string> arguments = exec.arguments;
  arguments.insert(arguments.begin(), exec.command);
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, output, STDOUT_FILENO);
  if (!interactive) posix_spawn_file_actions_addopen(&files, 0, "/dev/null", O_RDONLY, 0);
  // Asio opens its sockets without close-on-exec.
  posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t none;
  sigemptyset(&none);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
  pid_t child = 0;
  const int error = posix_spawnp(&child, exec.command.c_str(), &files, &attributes,
                                 Pointers(arguments).data(), Pointers(environment).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  if (error == 0) return child;
  return Fail("cannot be run: " + std::generic_category().message(error) +
              (exec.install_hint.empty() ? "" : ". " + exec.install_hint));
}

Result<std::string> Await(pid_t child, int input, Seconds limit) {
  const auto deadline = steady_clock::now() + limit;
  std::string output;
  std::optional<int> status;
  pollfd watched{.fd = input, .events = POLLIN};
  // A plugin may leave a daemon that holds the pipe open, so its exit counts, not the pipe's end.
  while (steady_clock::now() < deadline && output.size() <= kMaxPluginOutput) {
    if (poll(&watched, 1, status ? 0 : 5) > 0) {
      std::array<char, 4096> buffer{};
      const ssize_t count = read(input, buffer.data(), buffer.size());
      if (count > 0) output.append(buffer.data(), count);
      if (count == 0) watched.fd = -1;
    } else if (status) {
      if (*status == 0) return output;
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
  if (output.size() > kMaxPluginOutput) return Fail("printed more than 1 MiB");
  return Fail("did not finish in " + std::to_string(limit.count()) + " s");
}

Result<void> RunPlugin(const Access& access, Time now, Credentials& credentials) {
  const bool interactive = access.exec->may_prompt && isatty(STDIN_FILENO) == 1;
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return Fail("cannot be run: no pipe is available");
  const auto child =
      Spawn(*access.exec, PluginEnvironment(access, credentials.authority_pem, interactive),
            interactive, ends[1]);
  close(ends[1]);
  const auto output =
      child ? Await(*child, ends[0], Seconds(interactive ? 300 : 30)) : Fail(child.error());
  close(ends[0]);
  if (!output) return Fail(output.error());

  const auto reply = ParseJson(*output);
  if (!reply) return Fail("printed " + reply.error());
  const json& status = Field(*reply, "status");
  credentials.token = TextOf(Field(status, "token"));
  credentials.certificate_pem = TextOf(Field(status, "clientCertificateData"));
  credentials.key_pem = TextOf(Field(status, "clientKeyData"));
  if (credentials.token.empty() && credentials.certificate_pem.empty()) {
    return Fail("printed neither status.token nor status.clientCertificateData");
  }
  credentials.refresh_at = ParseTime(TextOf(Field(status, "expirationTimestamp")));
  if (credentials.refresh_at) {
    credentials.refresh_at = std::max(*credentials.refresh_at - Seconds(10), now + Seconds(1));
  }
  return {};
}

}  // namespace

Result<Credentials> LoadCredentials(const Access& access, Time now) {
  Credentials credentials{.refresh_at = now + kRereadFilesEvery};
  for (const auto& [material, text] : {std::pair{&access.authority, &credentials.authority_pem},
                                       {&access.certificate, &credentials.certificate_pem},
                                       {&access.key, &credentials.key_pem},
                                       {&access.token, &credentials.token}}) {
    auto read = material->Read();
    if (!read) return Fail(read.error());
    if (read->empty() && !material->file.empty()) return Fail(material->file + " is empty");
    *text = std::move(*read);
  }
  if (access.exec && credentials.token.empty() && credentials.certificate_pem.empty()) {
    const auto ran = RunPlugin(access, now, credentials);
    if (!ran) return Fail("the exec plugin " + access.exec->command + " " + ran.error());
  }
  std::string& token = credentials.token;
  token.erase(token.find_last_not_of(" \t\r\n") + 1);
  if (std::any_of(token.begin(), token.end(), [](char c) { return c < ' ' || c > '~'; })) {
    return Fail("the token holds a line break or another character that HTTP does not allow");
  }
  return credentials;
}

}  // namespace berth::kube
