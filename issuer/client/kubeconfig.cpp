#include "issuer/client/kubeconfig.h"

#include <fmt/core.h>
#include <unistd.h>

#include <cstring>
#include <nlohmann/json.hpp>

#include "bridge/kube/codec.h"

namespace berth::issuer {
namespace {

using nlohmann::json;

constexpr const char* kPluginApi = "client.authentication.k8s.io/v1";

json OneNamed(const char* kind, const json& value) {
  return json::array({{{"name", "berth"}, {kind, value}}});
}

}  // namespace

std::string FormatKubeconfig(const Granted& granted, const std::vector<std::string>& command) {
  const json plugin{{"apiVersion", kPluginApi},
                    {"command", command.front()},
                    {"args", std::vector(command.begin() + 1, command.end())},
                    {"interactiveMode", "Never"}};
  json cluster{{"server", granted.server}};
  if (!granted.authority.empty()) cluster["certificate-authority-data"] = granted.authority;
  return kube::DumpJson({{"apiVersion", "v1"},
                         {"kind", "Config"},
                         {"current-context", "berth"},
                         {"clusters", OneNamed("cluster", cluster)},
                         {"users", OneNamed("user", {{"exec", plugin}})},
                         {"contexts", OneNamed("context", {{"cluster", "berth"},
                                                           {"user", "berth"},
                                                           {"namespace", granted.ns}})}});
}

std::string FormatExecCredential(const Granted& granted) {
  return kube::DumpJson(
      {{"apiVersion", kPluginApi},
       {"kind", "ExecCredential"},
       {"status", {{"token", granted.token}, {"expirationTimestamp", granted.renew_at}}}});
}

Result<std::string> SaveKubeconfig(const std::string& text, const std::filesystem::path& folder) {
  std::error_code shown_by_mkstemp;
  std::filesystem::create_directory(folder, shown_by_mkstemp);
  const std::string path = folder / fmt::format("berth-{:016x}", std::hash<std::string>()(text));
  std::string draft = path + ".XXXXXX";
  const int file = mkstemp(draft.data());
  if (file >= 0) {
    const bool is_written = write(file, text.data(), text.size()) == std::ssize(text);
    if (close(file) == 0 && is_written && rename(draft.c_str(), path.c_str()) == 0) return path;
  }
  const std::string problem = fmt::format("cannot write {}: {}", path, std::strerror(errno));
  if (file >= 0) unlink(draft.c_str());
  return Fail(problem);
}

}  // namespace berth::issuer
