#include "cli/completion.h"

#include <CLI/CLI.hpp>
#include <iostream>
#include <nlohmann/json.hpp>

#include "bridge/kube/codec.h"
#include "bridge/model/annotations.h"
#include "bridge/policy/text.h"
#include "cli/session.h"

namespace berth::cli {
namespace {

std::vector<std::string> NamesAt(const Session& session, const std::string& path) {
  const nlohmann::json list = session.Get(path + "?limit=500").value_or(nlohmann::json());
  std::vector<std::string> names;
  for (const nlohmann::json& item : kube::ItemsOf(kube::Field(list, "items"))) {
    names.push_back(kube::TextOf(kube::Field(item, "metadata", "name")));
  }
  return names;
}

// Values that only the cluster knows.
std::vector<std::string> LiveChoices(const std::string& what, const ConnectionFlags& connection) {
  const auto session = Session::Open(connection);
  if (!session) return {};
  if (what == "POD") return NamesAt(*session, CorePath(session->ns, "pods"));
  if (what.ends_with("namespace")) return NamesAt(*session, "/api/v1/namespaces");
  std::vector<std::string> choices;
  for (const Installation& installation : session->installations) {
    for (const auto& [name, profile] : installation.profiles) {
      if (what == "--profile") choices.push_back(name);
      for (const auto& mode : profile.egress_modes) {
        if (what == "--egress" && !text::Contains(choices, mode.first))
          choices.push_back(mode.first);
      }
    }
  }
  return choices;
}

std::vector<std::string> Choices(const CLI::App& app, const std::vector<std::string>& words) {
  const CLI::App* command = &app;
  ConnectionFlags connection;
  std::string awaited;  // The option whose value comes next.
  for (const std::string& word : std::vector(words.begin(), words.end() - 1)) {
    if (word == "--") return {};
    if (awaited == "--namespace") connection.ns = word;
    if (awaited == "--kubeconfig") connection.kubeconfig = word;
    if (awaited == "--context") connection.context = word;
    if (!std::exchange(awaited, "").empty()) continue;
    const CLI::Option* option =
        word.starts_with('-') ? command->get_option_no_throw(word) : nullptr;
    if (option && option->get_expected_min() > 0) awaited = option->get_name();
    for (const CLI::App* below : command->get_subcommands({})) {
      if (below->get_name() == word) command = below;
    }
  }

  std::vector<std::string> choices;
  if (awaited == "--output") return {"table", "json"};
  if (awaited == "--by") return {"namespace", "user", "account"};
  if (awaited == "--annotation") {
    for (const auto& [key, setting] : names::kSpellings) {
      const std::string choice = std::string(key.substr(key.find('/') + 1)) + "=";
      if (!text::Contains(choices, choice)) choices.push_back(choice);
    }
  } else if (awaited == "--profile" || awaited == "--egress" || awaited.ends_with("namespace")) {
    return LiveChoices(awaited, connection);
  } else if (!awaited.empty()) {
    return {};
  } else if (words.back().starts_with('-')) {
    for (const CLI::Option* option : command->get_options()) choices.push_back(option->get_name());
  } else if (command->get_name() == "why") {
    return LiveChoices("POD", connection);
  } else if (command->get_name() == "completion") {
    return {"bash", "zsh"};
  } else {
    for (const CLI::App* below : command->get_subcommands({})) choices.push_back(below->get_name());
  }
  return choices;
}

}  // namespace

int Complete(const CLI::App& app, std::vector<std::string> words) {
  if (words.empty()) words.emplace_back();
  bool expects_more = false;
  for (const std::string& choice : Choices(app, words)) {
    if (!choice.starts_with(words.back()) || text::HasControlCharacter(choice)) continue;
    std::cout << choice << "\n";
    expects_more = choice.ends_with('=');
  }
  std::cout << (expects_more ? ":6\n" : ":4\n");  // 4: no file names; 2: no space after it.
  return 0;
}

}  // namespace berth::cli
