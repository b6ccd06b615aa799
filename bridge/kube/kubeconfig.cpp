#include "bridge/kube/kubeconfig.h"

#include <fmt/core.h>
#include <unistd.h>
#include <yaml-cpp/yaml.h>

#include <cstdlib>
#include <sstream>

#include "bridge/kube/codec/base64.h"
#include "bridge/model/file.h"

namespace berth::kube {
namespace {

struct Entry {
  YAML::Node node;
  std::string folder;  // Relative paths start at their kubeconfig.
};
using Entries = std::map<std::string, Entry>;

struct Merged {
  std::string current_context;
  Entries clusters;
  Entries contexts;
  Entries users;
};

std::string Variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

YAML::Node Child(const YAML::Node& node, const std::string& key) {
  return node.IsMap() && node[key].IsDefined() ? node[key] : YAML::Node();
}

std::string Text(const YAML::Node& node, const std::string& key) {
  const YAML::Node child = Child(node, key);
  return child.IsScalar() ? child.Scalar() : "";
}

YAML::Node List(const YAML::Node& node, const std::string& key) {
  const YAML::Node child = Child(node, key);
  return child.IsSequence() ? child : YAML::Node(YAML::NodeType::Sequence);
}

std::string PathIn(const Entry& entry, const std::string& path) {
  return path.empty() || path.starts_with('/') ? path : entry.folder + path;
}

Result<void> Merge(const std::string& path, Merged& merged) {
  const auto text = ReadSmallFile(path);
  if (!text) return Fail(text.error());
  try {
    const YAML::Node root = YAML::Load(*text);
    const std::string folder = path.substr(0, path.rfind('/') + 1);
    const auto add = [&](const std::string& kind, Entries& entries) {
      for (const auto& item : List(root, kind + "s")) {
        entries.try_emplace(Text(item, "name"), Entry{Child(item, kind), folder});
      }
    };
    add("cluster", merged.clusters);
    add("context", merged.contexts);
    add("user", merged.users);
    if (merged.current_context.empty()) merged.current_context = Text(root, "current-context");
    return {};
  } catch (const YAML::Exception& error) {
    return Fail(fmt::format("{} is not YAML: line {}: {}", path, error.mark.line + 1, error.msg));
  }
}

Result<Entry> Find(const Entries& entries, std::string_view kind, const std::string& name) {
  if (const auto found = entries.find(name); found != entries.end()) return found->second;
  return Fail(fmt::format("there is no {0} \"{1}\"; see kubectl config get-{0}s", kind, name));
}

Result<void> ReadMaterial(const Entry& entry, const std::string& key, Material& material) {
  const std::string encoded = Text(entry.node, key + "-data");
  if (encoded.empty()) {
    material.file = PathIn(entry, Text(entry.node, key));
    return {};
  }
  material.text = FromBase64(encoded).value_or("");
  if (material.text.empty()) return Fail(key + "-data is not base64");
  return {};
}

Result<void> ReadCluster(const Entry& cluster, Access& access) {
  access.server = Text(cluster.node, "server");
  if (!access.server.starts_with("https://") && !access.server.starts_with("http://")) {
    return Fail("server is \"" + access.server + "\"; write a URL such as https://HOST:6443");
  }
  while (access.server.ends_with('/')) access.server.pop_back();
  if (!Text(cluster.node, "proxy-url").empty()) {
    return Fail("proxy-url is not supported; run kubectl proxy and use its address as the server");
  }
  access.tls_server_name = Text(cluster.node, "tls-server-name");
  access.verify = !Child(cluster.node, "insecure-skip-tls-verify").as<bool>(false);
  return ReadMaterial(cluster, "certificate-authority", access.authority);
}

Result<ExecPlugin> ReadExec(const Entry& user, const YAML::Node& node) {
  ExecPlugin exec{.api_version = Text(node, "apiVersion"),
                  .command = Text(node, "command"),
                  .install_hint = Text(node, "installHint"),
                  .may_prompt = Text(node, "interactiveMode") != "Never",
                  .wants_cluster = Child(node, "provideClusterInfo").as<bool>(false)};
  if (exec.command.empty() || exec.api_version.empty()) {
    return Fail("exec needs a command and an apiVersion, such as client.authentication.k8s.io/v1");
  }
  if (exec.command.find('/') != std::string::npos) exec.command = PathIn(user, exec.command);
  for (const auto& argument : List(node, "args")) exec.arguments.push_back(argument.Scalar());
  for (const auto& item : List(node, "env")) {
    exec.environment[Text(item, "name")] = Text(item, "value");
  }
  return exec;
}

Result<void> ReadUser(const Entry& user, Access& access) {
  // To ignore one of these would be to act as somebody else.
  for (const std::string key : {"auth-provider", "username", "as", "as-groups"}) {
    if (Child(user.node, key).size() == 0 && Text(user.node, key).empty()) continue;
    return Fail(key + " is not supported; use a certificate, a token or an exec plugin");
  }
  access.token = {.text = Text(user.node, "token"),
                  .file = PathIn(user, Text(user.node, "tokenFile"))};
  if (const YAML::Node node = Child(user.node, "exec"); !node.IsNull()) {
    auto exec = ReadExec(user, node);
    if (!exec) return Fail(exec.error());
    access.exec = std::move(*exec);
  }
  if (auto read = ReadMaterial(user, "client-certificate", access.certificate); !read) return read;
  return ReadMaterial(user, "client-key", access.key);
}

Result<Access> Select(const Merged& merged, const std::string& name) {
  if (name.empty()) return Fail("current-context is not set; run kubectl config use-context");
  const auto context = Find(merged.contexts, "context", name);
  if (!context) return Fail(context.error());
  Access access;
  if (const std::string ns = Text(context->node, "namespace"); !ns.empty()) access.ns = ns;
  const auto cluster = Find(merged.clusters, "cluster", Text(context->node, "cluster"));
  if (!cluster) return Fail(cluster.error());
  if (const auto read = ReadCluster(*cluster, access); !read) return Fail(read.error());
  const std::string user_name = Text(context->node, "user");
  if (user_name.empty()) return access;
  const auto user = Find(merged.users, "user", user_name);
  if (!user) return Fail(user.error());
  if (const auto read = ReadUser(*user, access); !read) return Fail(read.error());
  return access;
}

}  // namespace

Result<std::string> Material::Read() const {
  if (file.empty()) return text;
  return ReadSmallFile(file);
}

Result<Access> ReadKubeconfig(const std::vector<std::string>& paths, const std::string& context) {
  Merged merged;
  std::string names;
  for (const std::string& path : paths) {
    if (const auto read = Merge(path, merged); !read) return Fail("kubeconfig: " + read.error());
    names += (names.empty() ? "" : ":") + path;
  }
  auto access = Select(merged, context.empty() ? merged.current_context : context);
  if (!access) return Fail("kubeconfig " + names + ": " + access.error());
  return access;
}

Result<Access> ReadServiceAccount(const std::string& folder, const std::string& host,
                                  const std::string& port) {
  const auto ns = ReadSmallFile(folder + "/namespace");
  if (!ns) return Fail(ns.error() + "; set automountServiceAccountToken, or pass --kubeconfig");
  // The transport takes no IPv6 address in a URL, but resolves a name to one.
  const bool ipv6 = host.find(':') != std::string::npos;
  return Access{.server = "https://" + (ipv6 ? "kubernetes.default.svc" : host) + ":" +
                          (port.empty() ? "443" : port),
                .authority = {.file = folder + "/ca.crt"},
                .token = {.file = folder + "/token"},
                .ns = ns->substr(0, ns->find('\n'))};
}

Result<Access> FindAccess(const std::string& kubeconfig, const std::string& context,
                          Caller caller) {
  if (!kubeconfig.empty()) return ReadKubeconfig({kubeconfig}, context);
  if (const std::string list = Variable("KUBECONFIG"); !list.empty()) {
    std::vector<std::string> paths;
    std::istringstream parts(list);
    for (std::string path; std::getline(parts, path, ':');) {
      if (access(path.c_str(), F_OK) == 0) paths.push_back(path);
    }
    if (paths.empty()) return Fail("KUBECONFIG is \"" + list + "\", which names no existing file");
    return ReadKubeconfig(paths, context);
  }
  const std::string home = Variable("HOME") + "/.kube/config";
  const bool has_home = access(home.c_str(), F_OK) == 0;
  if (const std::string host = Variable("KUBERNETES_SERVICE_HOST");
      !host.empty() && context.empty() && !(has_home && caller == Caller::kPerson)) {
    auto in_cluster = ReadServiceAccount("/var/run/secrets/kubernetes.io/serviceaccount", host,
                                         Variable("KUBERNETES_SERVICE_PORT"));
    if (in_cluster || !has_home) return in_cluster;
  }
  if (has_home) return ReadKubeconfig({home}, context);
  return Fail("no Kubernetes credentials: pass --kubeconfig, set KUBECONFIG, or create " + home);
}

}  // namespace berth::kube
