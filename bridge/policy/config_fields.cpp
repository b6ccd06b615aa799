#include "bridge/policy/config_fields.h"

#include <fmt/core.h>

#include <algorithm>

#include "bridge/policy/settings.h"
#include "bridge/policy/text.h"

namespace berth::fields {
namespace {

using Kind = Yaml::Kind;

bool IsSlurmName(std::string_view name) {
  return !name.empty() && std::all_of(name.begin(), name.end(), [](char c) {
    return c > ' ' && c < 0x7f && std::string_view(",;*\"'[]").find(c) == std::string_view::npos;
  });
}

Duration ReadDuration(const Yaml& node) {
  const auto duration = ParseDuration(node.text);
  if (!duration) Expected(node, "a duration such as 500ms, 30s or 1m30s");
  return *duration;
}

Seconds ReadSeconds(const Yaml& node) {
  const Duration duration = ReadDuration(node);
  if (duration.count() % 1000 != 0) Expected(node, "whole seconds");
  return std::chrono::duration_cast<Seconds>(duration);
}

Yaml WriteDuration(Duration value) {
  const auto ms = value.count();
  return Scalar(ms % 1000 == 0 ? fmt::format("{}s", ms / 1000) : fmt::format("{}ms", ms));
}

// A limit left blank by mistake must not allow everything.
std::vector<std::string> ReadLimit(const Yaml& node, Form form) {
  if (node.kind == Kind::kNull) Refuse(node, "no value: write [] to allow none, or remove the key");
  return ReadList(node, form);
}

Codec DescribeToleration(Toleration& value) {
  return Checked(
      Section({{"key", Text(value.key, kQualifiedName)},
               {"operator", Choice(value.op, {"Equal", "Exists"})},
               {"value", Text(value.value, kLabelValue)},
               {"effect", Choice(value.effect, {"NoSchedule", "PreferNoSchedule", "NoExecute"})}}),
      [&value](const Yaml& node) {
        if (value.op == "Exists" && !value.value.empty()) Refuse(node, "Exists takes no value");
        if (value.op != "Exists" && value.key.empty()) Refuse(node, "give a key, or use Exists");
      });
}

}  // namespace

const Form kAnyText{[](std::string_view) { return true; }, "text"};
const Form kSlurmName{IsSlurmName, "a Slurm name, with no spaces or wildcards"};
const Form kDnsLabel{text::IsDnsLabel, "a name of up to 63 lower-case letters, digits and hyphens"};
const Form kDnsName{text::IsDnsName, "a name of lower-case letters, digits, hyphens and dots"};
const Form kLabelValue{text::IsLabelValue, "a name of up to 63 letters, digits, '-', '_' and '.'"};
const Form kQualifiedName{text::IsQualifiedName, "a Kubernetes key, such as example.com/name"};

void Refuse(const Yaml& node, std::string message) {
  throw Mistake{node.place, std::move(message)};
}

void Expected(const Yaml& node, std::string_view what) {
  const std::string found = node.kind == Kind::kScalar ? text::Quote(node.text)
                            : node.kind == Kind::kList ? "a list"
                            : node.kind == Kind::kMap  ? "a map"
                                                       : "nothing";
  Refuse(node, fmt::format("expected {}, found {}", what, found));
}

Yaml Scalar(std::string text) { return {Kind::kScalar, std::move(text)}; }

Yaml ListOf(const std::vector<std::string>& items) {
  Yaml list{Kind::kList};
  for (const std::string& item : items) list.children.push_back(Scalar(item));
  return list;
}

std::string ReadText(const Yaml& node, Form form) {
  if (node.kind != Kind::kScalar || !form.holds(node.text)) Expected(node, form.description);
  return node.text;
}

std::vector<std::string> ReadList(const Yaml& node, Form form) {
  std::vector<std::string> items;
  const auto add = [&](const Yaml& from) {
    if (from.kind != Kind::kScalar)
      Expected(from, fmt::format("a list, each {}", form.description));
    for (const std::string& item : text::Split(from.text, ",\n")) {
      items.push_back(ReadText({Kind::kScalar, item, {}, {}, from.place}, form));
    }
  };
  if (node.kind != Kind::kList) add(node);
  for (const Yaml& child : node.children) add(child);
  return items;
}

void ReadChild(const Yaml& child, const Codec& codec) {
  try {
    if (child.kind != Kind::kNull || codec.reads_null) codec.read(child);
  } catch (Mistake& mistake) {
    mistake.path = child.key + (mistake.path.empty() ? "" : ".") + mistake.path;
    throw;
  }
}

Codec Section(std::vector<Field> fields) {
  std::vector<std::string> keys;
  for (const Field& field : fields) keys.push_back(field.key);
  return {[fields, keys](const Yaml& node) {
            if (node.kind != Kind::kMap) Expected(node, "a map with keys from " + text::Join(keys));
            for (const Yaml& child : node.children) {
              const auto key = std::find(keys.begin(), keys.end(), child.key);
              if (key == keys.end()) {
                throw Mistake{child.place,
                              fmt::format("unknown key {}; the nearest valid key is \"{}\"",
                                          text::Quote(child.key), text::Nearest(child.key, keys)),
                              "", child.key};
              }
              ReadChild(child, fields[key - keys.begin()].codec);
            }
          },
          [fields] {
            Yaml map{Kind::kMap};
            for (const Field& field : fields) {
              map.children.push_back(field.codec.write());
              map.children.back().key = field.key;
            }
            return map;
          }};
}

Codec Checked(Codec codec, std::function<void(const Yaml&)> check) {
  codec.read = [read = std::move(codec.read), check = std::move(check)](const Yaml& node) {
    read(node);
    check(node);
  };
  return codec;
}

Codec Text(std::string& value, Form form) {
  return {[&value, form](const Yaml& node) {
            if (node.kind != Kind::kScalar || !node.text.empty()) value = ReadText(node, form);
          },
          [&value] { return value.empty() ? Yaml() : Scalar(value); }};
}

Codec Choice(std::string& value, std::vector<std::string> words) {
  return {[&value, words](const Yaml& node) {
            if (node.kind == Kind::kScalar && node.text.empty()) return;
            const auto word = std::find_if(words.begin(), words.end(), [&](const std::string& w) {
              return text::Lower(w) == text::Lower(node.text);
            });
            if (word == words.end()) Expected(node, "one of " + text::Join(words));
            value = *word;
          },
          Text(value, kAnyText).write};
}

Codec Either(bool& value, std::string when_false, std::string when_true) {
  return {[&value, when_false, when_true](const Yaml& node) {
            std::string word;
            Choice(word, {when_false, when_true}).read(node);
            if (!word.empty()) value = word == when_true;
          },
          [&value, when_false, when_true] { return Scalar(value ? when_true : when_false); }};
}

Codec Flag(bool& value) {
  return {[&value](const Yaml& node) {
            const auto flag = text::ParseBool(node.text);
            if (!flag) Expected(node, "true or false");
            value = *flag;
          },
          [&value] { return Scalar(value ? "true" : "false"); }};
}

Codec Count(std::uint32_t& value) {
  return {[&value](const Yaml& node) {
            value = text::ParseWhole(node.text, kMostId).value_or(0);
            if (value == 0) Expected(node, "a whole number above 0");
          },
          [&value] { return Scalar(std::to_string(value)); }};
}

Codec Interval(Duration& value) {
  return {[&value](const Yaml& node) {
            value = ReadDuration(node);
            if (value.count() == 0) Expected(node, "a duration above 0");
          },
          [&value] { return WriteDuration(value); }};
}

Codec WholeSeconds(Seconds& value) {
  return {[&value](const Yaml& node) { value = ReadSeconds(node); },
          [&value] { return WriteDuration(value); }};
}

Codec WholeSeconds(std::optional<Seconds>& value) {
  return {[&value](const Yaml& node) {
            if (node.kind != Kind::kScalar || !node.text.empty()) value = ReadSeconds(node);
          },
          [&value] { return value ? WriteDuration(*value) : Yaml(); }};
}

Codec List(std::vector<std::string>& value, Form form) {
  return {[&value, form](const Yaml& node) {
            value.clear();
            for (std::string& item : ReadList(node, form)) {
              if (!text::Contains(value, item)) value.push_back(std::move(item));
            }
          },
          [&value] { return ListOf(value); }};
}

Codec AllowedNames(std::optional<std::vector<std::string>>& value) {
  return {[&value](const Yaml& node) { value = ReadLimit(node, kSlurmName); },
          [&value] { return value ? ListOf(*value) : Yaml(); }, true};
}

Codec AllowedIds(std::optional<std::vector<IdRange>>& value) {
  constexpr Form kRange{[](std::string_view range) { return ParseIdRange(range).has_value(); },
                        "a numeric id or a rising range such as 2000-2999, with no leading zero"};
  return {[&value, kRange](const Yaml& node) {
            value.emplace();
            for (const std::string& range : ReadLimit(node, kRange)) {
              value->push_back(ParseIdRange(range).value());
            }
          },
          [&value] {
            if (!value) return Yaml();
            std::vector<std::string> ranges;
            for (const IdRange range : *value) ranges.push_back(FormatIdRange(range));
            return ListOf(ranges);
          },
          true};
}

Codec Map(StringMap& value, Form key, Form form) {
  return {
      [&value, key, form](const Yaml& node) {
        if (node.kind != Kind::kMap) Expected(node, "a map of keys to values");
        for (const Yaml& child : node.children) {
          const std::string name = ReadText({Kind::kScalar, child.key, {}, {}, child.place}, key);
          ReadChild(child, {[&](const Yaml&) { value[name] = ReadText(child, form); }, {}, true});
        }
      },
      [&value] {
        Yaml map{Kind::kMap};
        for (const auto& [name, entry] : value) {
          map.children.push_back({Kind::kScalar, entry, {}, name});
        }
        return map;
      }};
}

Codec Requests(Resources& value) {
  const auto request = [&value](const char* name) {
    return Field{name,
                 {[&value, name](const Yaml& node) {
                    value[name] = ParseQuantity(node.text).value_or(Quantity());
                    if (value[name].milli <= 0) Expected(node, "a quantity such as 500m or 1Gi");
                  },
                  [&value, name] {
                    return value.contains(name) ? Scalar(FormatQuantity(value.at(name))) : Yaml();
                  }}};
  };
  return Section({request("cpu"), request("memory")});
}

Codec Tolerations(std::vector<Toleration>& value) {
  return {[&value](const Yaml& node) {
            if (node.kind != Kind::kList) Expected(node, "a list of tolerations");
            value.clear();
            for (const Yaml& item : node.children)
              DescribeToleration(value.emplace_back()).read(item);
          },
          [&value] {
            Yaml list{Kind::kList};
            for (Toleration& item : value)
              list.children.push_back(DescribeToleration(item).write());
            return list;
          }};
}

}  // namespace berth::fields
