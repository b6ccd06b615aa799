#include "bridge/policy/config.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstring>
#include <memory>

#include "bridge/model/number.h"
#include "bridge/policy/config_schema.h"
#include "bridge/policy/text.h"

namespace berth {
namespace {

constexpr std::size_t kLargestFile = 1 << 20;

void FindKey(const Yaml& section, const std::string& path, std::string_view key,
             std::vector<std::string>& found) {
  if (section.kind != Yaml::Kind::kMap) return;
  for (const Yaml& child : section.children) {
    if (text::Lower(child.key) == text::Lower(key) && !path.empty()) {
      found.push_back(path + child.key);
    } else if (child.key == key) {
      found.push_back("the top level");
    }
    FindKey(child, path + child.key + ".", key, found);
  }
}

std::string Explain(const fields::Mistake& mistake) {
  std::string message = fmt::format("{}: {}{}{}", mistake.place, mistake.path,
                                    mistake.path.empty() ? "" : ": ", mistake.message);
  if (mistake.unknown_key.empty()) return message;
  // Wrong indentation puts a good key at the wrong level.
  Config sample;
  sample.scheduler.gpu_types.clear();
  sample.profiles["<profile>"].egress_modes["<mode>"];
  std::vector<std::string> places;
  FindKey(DescribeConfig(sample).write(), "", mistake.unknown_key, places);
  return places.empty() ? message : message + ", or it belongs at " + text::Join(places, " or ");
}

// Drops the top-level keys that only hold anchors: those named x-... or .something, as in Compose
// and GitLab files, and those that carry an anchor and resemble no valid key.
void DropAnchorHolders(Yaml& root) {
  Config sample;
  const Yaml known = DescribeConfig(sample).write();
  std::erase_if(root.children, [&](const Yaml& child) {
    if (child.key.starts_with("x-") || child.key.starts_with('.')) return true;
    return child.anchored &&
           std::none_of(known.children.begin(), known.children.end(), [&](const Yaml& valid) {
             return text::Distance(valid.key, child.key) <= valid.key.size() / 4;
           });
  });
}

}  // namespace

Result<std::vector<ConfigFile>> ReadConfigFiles(const std::vector<std::string>& paths) {
  std::vector<ConfigFile> files;
  for (const std::string& path : paths) {
    const std::unique_ptr<FILE, int (*)(FILE*)> file(std::fopen(path.c_str(), "rbe"), std::fclose);
    std::string content(kLargestFile + 1, '\0');
    if (file) content.resize(std::fread(content.data(), 1, content.size(), file.get()));
    if (!file || std::ferror(file.get())) {
      return Fail(fmt::format("{}: cannot read it: {}", path, std::strerror(errno)));
    }
    if (content.size() > kLargestFile) return Fail(path + ": larger than the limit of 1 MiB");
    files.push_back({path, content});
  }
  return files;
}

Result<Config> ParseConfig(const std::vector<ConfigFile>& files) {
  Config config;
  try {
    Yaml merged{Yaml::Kind::kMap};
    for (const ConfigFile& file : files) {
      Result<Yaml> tree = ParseYaml(file.path, file.content);
      if (!tree) return Fail(tree.error());
      if (tree->kind == Yaml::Kind::kNull) continue;
      if (tree->kind != Yaml::Kind::kMap) fields::Expected(*tree, "a map of keys to values");
      DropAnchorHolders(*tree);
      MergeYaml(merged, std::move(*tree));
    }
    DescribeConfig(config).read(merged);
  } catch (const fields::Mistake& mistake) {
    return Fail(Explain(mistake));
  }
  for (auto& [name, profile] : config.profiles) profile.name = name;
  return config;
}

Result<Config> LoadConfig(const std::vector<std::string>& paths) {
  return ReadConfigFiles(paths).and_then(ParseConfig);
}

std::string FormatConfig(const Config& config) {
  Config copy = config;
  return FormatYaml(DescribeConfig(copy).write());
}

Result<Duration> ParseDuration(std::string_view text) {
  const auto bad = Fail(text::Quote(text) + " is not a duration: write it as 500ms, 30s or 1m30s");
  static const text::Units kMilliseconds{{"ms", 1}, {"s", 1e3}, {"m", 6e4}, {"h", 36e5}};
  constexpr double kLongest = 365 * 24 * 36e5;

  const std::string trimmed(text::Trim(text));
  const bool bare = trimmed.find_first_not_of("0123456789.") == std::string::npos;
  const auto parsed = text::ParseWithUnits(bare ? trimmed + "s" : trimmed, kMilliseconds);
  if (!parsed) return bad;
  const double total = *parsed;
  if (total > kLongest) return Fail(text::Quote(text) + " is longer than a year");
  return Duration(std::llround(total));
}

bool InScope(const Config& config, const std::string& ns) {
  if (config.scheduler.cluster_scope) return true;
  const auto& listed = config.scheduler.namespaces;
  return listed.empty() ? ns == config.own_namespace : text::Contains(listed, ns);
}

}  // namespace berth
