#include "bridge/kube/credentials.h"

#include <unistd.h>

#include <nlohmann/json.hpp>

#include "bridge/kube/codec.h"
#include "bridge/kube/codec/base64.h"
#include "bridge/threads/program.h"

namespace berth::kube {
namespace {

using nlohmann::json;

// The kubelet replaces a token with at least two minutes of its life left.
constexpr Seconds kRereadFilesEvery{60};

Command PluginCommand(const Access& access, const std::string& authority_pem) {
  const ExecPlugin& exec = *access.exec;
  Command command{.words = exec.arguments,
                  .variables = exec.environment,
                  .reads_input = exec.may_prompt && isatty(STDIN_FILENO) == 1,
                  .install_hint = exec.install_hint};
  command.words.insert(command.words.begin(), exec.command);
  json spec = {{"interactive", command.reads_input}};
  if (exec.wants_cluster) {
    spec["cluster"] = {{"server", access.server},
                       {"tls-server-name", access.tls_server_name},
                       {"insecure-skip-tls-verify", !access.verify},
                       {"certificate-authority-data", ToBase64(authority_pem)}};
  }
  command.variables["KUBERNETES_EXEC_INFO"] =
      DumpJson({{"apiVersion", exec.api_version}, {"kind", "ExecCredential"}, {"spec", spec}});
  return command;
}

Result<void> RunPlugin(const Access& access, Time now, Credentials& credentials) {
  const Command command = PluginCommand(access, credentials.authority_pem);
  const auto output = OutputOf(command, Seconds(command.reads_input ? 300 : 30));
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
