#include "launcher/client_conf.h"

#include <fmt/core.h>
#include <re2/re2.h>

#include <filesystem>

#include "bridge/model/file.h"
#include "bridge/policy/text.h"

namespace berth::launcher {
namespace {

constexpr int kMostFiles = 1000;
constexpr std::string_view kClientKeys[] = {
    "AuthInfo",         "AuthType",       "BackupAddr",
    "BackupController", "ClusterName",    "CommunicationParameters",
    "ControlAddr",      "ControlMachine", "MessageTimeout",
    "SlurmctldAddr",    "SlurmctldHost",  "SlurmctldPort",
    "SlurmctldTimeout", "TCPTimeout",     "TLSParameters",
    "TLSType"};

// With no comments, and with each line that ends in a backslash joined to the next.
std::vector<std::string> LogicalLines(std::string_view conf) {
  static const RE2 comment(R"((?m)(^|[^\\\n])#.*)", RE2::Latin1);
  static const RE2 continuation(R"(\\[ \t\r]*\n)", RE2::Latin1);
  std::string content(conf.starts_with("\xef\xbb\xbf") ? conf.substr(3) : conf);
  RE2::GlobalReplace(&content, comment, "\\1");
  RE2::GlobalReplace(&content, continuation, "");
  return text::Split(content, "\n");
}

}  // namespace

ClientConf ClientConf::Parse(std::string_view text) {
  ClientConf conf;
  for (const std::string& line : LogicalLines(text)) conf.AddLine(line);
  conf.ModerniseControllers();
  return conf;
}

Result<ClientConf> ClientConf::Read(const std::string& path) {
  ClientConf conf;
  int files_left = kMostFiles;
  return conf.AddFile(path, std::filesystem::path(path).parent_path(), files_left).map([&] {
    conf.ModerniseControllers();
    return conf;
  });
}

Result<ClientConf> ClientConf::OfServers(std::string_view servers) {
  static const RE2 form(R"((?:\[([0-9a-fA-F:.]+)\]|([\w.-]+))(?::(\d+))?)");
  ClientConf conf;
  for (const std::string& server : text::Split(servers)) {
    std::string ipv6;
    std::string host;
    std::string port;
    if (!RE2::FullMatch(server, form, &ipv6, &host, &port) ||
        (!port.empty() && text::ParseWhole(port, 65535).value_or(0) == 0))
      return Fail(
          fmt::format("SLURM_CONF_SERVER has {}: write HOST or HOST:PORT", text::Quote(server)));
    // Slurm has one port for all controllers, and takes the first one's.
    if (conf.values_.empty()) conf.Set("SlurmctldPort", port);
    conf.values_["SlurmctldHost"].push_back(ipv6 + host);
  }
  return conf;
}

std::vector<std::string> ClientConf::ValuesOf(const std::string& key) const {
  const auto found = values_.find(key);
  return found == values_.end() ? std::vector<std::string>() : found->second;
}

std::string ClientConf::ValueOf(const std::string& key) const {
  return text::Join(ValuesOf(key), ",");
}

void ClientConf::Set(const std::string& key, const std::string& value) {
  values_.erase(key);
  if (!value.empty()) values_[key] = {value};
}

void ClientConf::Override(const ClientConf& other) {
  for (const auto& [key, values] : other.values_) values_[key] = values;
}

std::string ClientConf::Text() const {
  std::string conf;
  for (const auto& [key, values] : values_) {
    for (const std::string& value : values) conf += fmt::format("{}=\"{}\"\n", key, value);
  }
  return conf;
}

void ClientConf::AddLine(std::string_view line) {
  static const RE2 pair(R"re(\s*([\w.]+)\s*[-*+/]?=\s*(?:"([^"]*)"|([^\s"]+)))re", RE2::Latin1);
  re2::StringPiece rest(line.data(), line.size());
  std::string name;
  std::string quoted;
  std::string plain;
  while (RE2::Consume(&rest, pair, &name, &quoted, &plain)) {
    for (const std::string_view key : kClientKeys) {
      if (text::Lower(key) != text::Lower(name)) continue;
      if (key != "SlurmctldHost") values_.erase(std::string(key));
      if (!quoted.empty() || !plain.empty()) values_[std::string(key)].push_back(quoted + plain);
    }
  }
}

Result<void> ClientConf::AddFile(const std::string& path, const std::string& folder,
                                 int& files_left) {
  static const RE2 include(R"((?i)include\s+(\S+).*)", RE2::Latin1);
  if (--files_left < 0)
    return Fail(
        fmt::format("slurm.conf includes more than {} files: remove the loop of Include "
                    "lines that leads to {}",
                    kMostFiles, text::Quote(path)));
  const auto content = ReadSmallFile(path);
  if (!content) return Fail(content.error());
  for (const std::string& line : LogicalLines(*content)) {
    std::string name;
    if (!RE2::FullMatch(line, include, &name)) {
      AddLine(line);
      continue;
    }
    RE2::GlobalReplace(&name, "%c", ValueOf("ClusterName"));
    // Most such files list nodes, and need not have been copied here. Slurm expands no glob either.
    const std::filesystem::path included = std::filesystem::path(folder) / name;
    if (std::error_code error; !exists(included, error)) continue;
    if (auto added = AddFile(included, folder, files_left); !added) return added;
  }
  return {};
}

// Newer releases may drop these four keys.
void ClientConf::ModerniseControllers() {
  const bool is_modern = values_.contains("SlurmctldHost");
  for (const auto& [name_key, address_key] :
       {std::pair("ControlMachine", "ControlAddr"), std::pair("BackupController", "BackupAddr")}) {
    const std::string name = ValueOf(name_key);
    const std::string address = ValueOf(address_key);
    values_.erase(name_key);
    values_.erase(address_key);
    if (is_modern || name.empty()) continue;
    values_["SlurmctldHost"].push_back(address.empty() ? name : name + "(" + address + ")");
  }
}

}  // namespace berth::launcher
