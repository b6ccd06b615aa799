#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "bridge/policy/config.h"
#include "bridge/policy/yaml_tree.h"

// The kinds of value that a configuration has. Each binds a variable to its YAML form in both
// directions, so that what is read and what is printed cannot drift apart.
namespace berth::fields {

// Thrown while reading; ParseConfig turns it into a message.
struct Mistake {
  std::string place;
  std::string message;
  std::string path;         // The keys that lead to it, filled in as it passes each section.
  std::string unknown_key;  // Set when that is the mistake.
};

[[noreturn]] void Refuse(const Yaml& node, std::string message);
// Refuses a value as "expected `what`, found ...".
[[noreturn]] void Expected(const Yaml& node, std::string_view what);

struct Codec {
  std::function<void(const Yaml&)> read;
  std::function<Yaml()> write;
  bool reads_null = false;  // Otherwise a key with no value leaves the default.
};

struct Field {
  std::string key;
  Codec codec;
};

// What a piece of text must look like.
struct Form {
  bool (*holds)(std::string_view);
  std::string_view description;
};

Yaml Scalar(std::string text);
Yaml ListOf(const std::vector<std::string>& items);
std::string ReadText(const Yaml& node, Form form);
// From a list, or from one string with commas.
std::vector<std::string> ReadList(const Yaml& node, Form form);
void ReadChild(const Yaml& child, const Codec& codec);

Codec Section(std::vector<Field> fields);
// Runs `check`, which may call Refuse, after the value is read.
Codec Checked(Codec codec, std::function<void(const Yaml&)> check);
// Empty text is always allowed, and leaves the default.
Codec Text(std::string& value, Form form);
Codec Choice(std::string& value, std::vector<std::string> words);
Codec Either(bool& value, std::string when_false, std::string when_true);
Codec Flag(bool& value);
Codec Count(std::uint32_t& value);
Codec Interval(Duration& value);
Codec WholeSeconds(Seconds& value);
Codec WholeSeconds(std::optional<Seconds>& value);
Codec List(std::vector<std::string>& value, Form form);
Codec AllowedNames(std::optional<std::vector<std::string>>& value);
Codec AllowedIds(std::optional<std::vector<IdRange>>& value);
// Adds to the entries that are there.
Codec Map(StringMap& value, Form key, Form form);
Codec Requests(Resources& value);
Codec Tolerations(std::vector<Toleration>& value);

extern const Form kAnyText;
extern const Form kSlurmName;
extern const Form kDnsLabel;
extern const Form kDnsName;
extern const Form kLabelValue;
extern const Form kQualifiedName;

// A map from names of the operator's choosing to sections.
template <typename T>
Codec Named(std::map<std::string, T, std::less<>>& value, Codec (*describe)(T&),
            Form name = kLabelValue) {
  return {[&value, describe, name](const Yaml& node) {
            if (node.kind != Yaml::Kind::kMap) Expected(node, "a map of names to settings");
            for (const Yaml& child : node.children) {
              if (child.key.empty() || !name.holds(child.key)) {
                Expected({Yaml::Kind::kScalar, child.key, {}, {}, child.place}, name.description);
              }
              ReadChild(child, describe(value[child.key]));
            }
          },
          [&value, describe] {
            Yaml map{Yaml::Kind::kMap};
            for (auto& [name, entry] : value) {
              map.children.push_back(describe(entry).write());
              map.children.back().key = name;
            }
            return map;
          }};
}

}  // namespace berth::fields
