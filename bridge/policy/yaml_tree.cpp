#include "bridge/policy/yaml_tree.h"

#include <yaml-cpp/emitter.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <set>
#include <sstream>

#include "bridge/model/number.h"
#include "bridge/policy/text.h"

namespace berth {
namespace {

using Kind = Yaml::Kind;

// Aliases can multiply a small file, so both limits count the expanded tree.
constexpr std::size_t kDeepest = 32;
constexpr std::size_t kMostBytes = 32 << 20;

// Helm writes 1000000 as 1e+06.
std::string UndoHelmExponent(const std::string& scalar) {
  if (scalar.find("e+") == std::string::npos) return scalar;
  const double number = ParseNumber<double>(scalar).value_or(-1);
  const bool whole = number >= 0 && number < 1e15 && number == std::floor(number);
  return whole ? std::to_string(static_cast<std::uint64_t>(number)) : scalar;
}

class TreeBuilder : public YAML::EventHandler {
 public:
  explicit TreeBuilder(std::string path) : path_(std::move(path)) {}
  Yaml Take() { return std::move(root_); }

  void OnDocumentStart(const YAML::Mark& mark) override { mark_ = mark; }
  void OnDocumentEnd() override { anchors_.clear(); }
  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    Add(Make(mark, Kind::kNull), anchor);
  }
  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& value) override {
    Add(Make(mark, Kind::kScalar, tag == "?" ? UndoHelmExponent(value) : value), anchor);
  }
  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    mark_ = mark;
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end()) Stop("an alias refers to the value that holds it");
    Charge(found->second, open_.size());
    Add(found->second, YAML::NullAnchor);
  }
  void OnSequenceStart(const YAML::Mark& mark, const std::string&, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value) override {
    open_.push_back({Make(mark, Kind::kList), anchor});
  }
  void OnMapStart(const YAML::Mark& mark, const std::string&, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value) override {
    open_.push_back({Make(mark, Kind::kMap), anchor});
  }
  void OnSequenceEnd() override { Close(); }
  void OnMapEnd() override { Close(); }

 private:
  struct Open {
    Yaml node;
    YAML::anchor_t anchor;
    std::optional<Yaml> key;
    std::set<std::string> keys;
    std::vector<Yaml> merged;
  };

  [[noreturn]] void Stop(const std::string& why) const { throw YAML::ParserException(mark_, why); }

  Yaml Make(const YAML::Mark& mark, Kind kind, std::string text = "") {
    mark_ = mark;
    Yaml node{.kind = kind,
              .text = std::move(text),
              .place = path_ + ":" + std::to_string(mark.line + 1)};
    Charge(node, open_.size());
    return node;
  }

  void Charge(const Yaml& node, std::size_t depth) {
    bytes_ += sizeof(node) + node.text.size() + node.key.size() + node.place.size();
    if (depth > kDeepest) Stop("nested more than 32 levels deep");
    if (bytes_ > kMostBytes) Stop("too large once its aliases are expanded");
    for (const Yaml& child : node.children) Charge(child, depth + 1);
  }

  void Close() {
    Open done = std::move(open_.back());
    open_.pop_back();
    for (Yaml& source : done.merged) {
      if (source.kind != Kind::kMap) Stop("<< takes a map or a list of maps");
      for (Yaml& child : source.children) {
        if (done.keys.insert(child.key).second) done.node.children.push_back(std::move(child));
      }
    }
    Add(std::move(done.node), done.anchor);
  }

  void Add(Yaml node, YAML::anchor_t anchor) {
    if (anchor != YAML::NullAnchor) anchors_[anchor] = node;
    node.anchored = anchor != YAML::NullAnchor;
    if (open_.empty()) {
      if (node.kind == Kind::kNull) return;
      if (root_.kind != Kind::kNull) Stop("a second document: give it a --config of its own");
      root_ = std::move(node);
      return;
    }
    Open& holder = open_.back();
    if (holder.node.kind == Kind::kList) {
      holder.node.children.push_back(std::move(node));
    } else if (!holder.key) {
      if (node.kind != Kind::kScalar) Stop("a key must be plain text");
      if (node.text != "<<" && !holder.keys.insert(node.text).second) {
        Stop("the key " + text::Quote(node.text) + " is given twice: remove one");
      }
      holder.key = std::move(node);
    } else {
      AddValue(holder, std::move(node));
    }
  }

  static void AddValue(Open& map, Yaml value) {
    value.key = std::move(map.key->text);
    value.place = std::move(map.key->place);
    map.key.reset();
    if (value.key != "<<") {
      map.node.children.push_back(std::move(value));
    } else if (value.kind == Kind::kList) {
      std::move(value.children.begin(), value.children.end(), std::back_inserter(map.merged));
    } else {
      map.merged.push_back(std::move(value));
    }
  }

  const std::string path_;
  YAML::Mark mark_;
  Yaml root_;
  std::vector<Open> open_;
  std::map<YAML::anchor_t, Yaml> anchors_;
  std::size_t bytes_ = 0;
};

// yaml-cpp reads a BOM, UTF-16 and CRLF, but takes a lone CR for text.
void MendLineEnds(std::string& content) {
  if (content.find('\0') != std::string::npos) return;
  for (std::size_t i = 0; i < content.size(); ++i) {
    if (content[i] == '\r' && content[i + 1] != '\n') content[i] = '\n';
  }
}

// yaml-cpp's messages do not name the characters that copying and pasting brings in.
std::string Hint(std::string_view content, int line) {
  const std::string_view whole = content;
  for (; line > 0; --line) content.remove_prefix(content.find('\n') + 1);
  content.remove_prefix(std::min(content.find_first_not_of(' '), content.size()));
  if (content.starts_with('\t')) return "; indent with spaces, not tabs";
  if (content.starts_with("```")) return "; remove the Markdown fence";
  const std::size_t space = whole.find("\xc2\xa0");
  if (space == std::string_view::npos) return "";
  return "; retype the no-break space on line " +
         std::to_string(1 + std::count(whole.begin(), whole.begin() + space, '\n'));
}

void Emit(YAML::Emitter& out, const Yaml& node) {
  if (node.kind == Kind::kScalar) {
    const bool plain = !node.text.empty() && text::IsQualifiedName(node.text);
    out << (plain ? YAML::Auto : YAML::DoubleQuoted) << node.text;
    return;
  }
  const bool is_list = node.kind == Kind::kList;
  if (node.children.empty() || (is_list && node.children[0].kind == Kind::kScalar)) {
    out << YAML::Flow;
  }
  out << (is_list ? YAML::BeginSeq : YAML::BeginMap);
  for (const Yaml& child : node.children) {
    if (child.kind == Kind::kNull) continue;
    if (!is_list) out << YAML::Key << child.key << YAML::Value;
    Emit(out, child);
  }
  out << (is_list ? YAML::EndSeq : YAML::EndMap);
}

}  // namespace

const Yaml* Yaml::Find(std::string_view name) const {
  const auto found = std::find_if(children.begin(), children.end(),
                                  [&](const Yaml& child) { return child.key == name; });
  return found == children.end() ? nullptr : &*found;
}

Result<Yaml> ParseYaml(const std::string& path, std::string content) {
  MendLineEnds(content);
  std::istringstream stream(content);
  TreeBuilder builder(path);
  try {
    YAML::Parser parser(stream);
    // After some stray characters yaml-cpp reports empty documents for ever.
    for (int documents = 0; parser.HandleNextDocument(builder); ++documents) {
      if (documents == 8) return Fail(path + ": not valid YAML: look for a stray comma");
    }
  } catch (const YAML::Exception& error) {
    const std::string why =
        text::HasControlCharacter(error.msg) ? text::Quote(error.msg) : error.msg;
    return Fail(path + ":" + std::to_string(error.mark.line + 1) + ": not valid YAML: " + why +
                Hint(content, error.mark.line));
  }
  return builder.Take();
}

void MergeYaml(Yaml& base, Yaml over) {
  if (base.kind != Kind::kMap || over.kind != Kind::kMap) {
    base = std::move(over);
    return;
  }
  for (Yaml& child : over.children) {
    if (const Yaml* earlier = base.Find(child.key)) {
      MergeYaml(base.children[earlier - base.children.data()], std::move(child));
    } else {
      base.children.push_back(std::move(child));
    }
  }
}

std::string FormatYaml(const Yaml& tree) {
  YAML::Emitter out;
  Emit(out, tree);
  return std::string(out.c_str()) + "\n";
}

}  // namespace berth
