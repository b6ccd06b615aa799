#include "bridge/policy/settings.h"

#include <fmt/core.h>

#include <algorithm>

#include "bridge/model/hostlist.h"
#include "bridge/model/quantity.h"
#include "bridge/policy/queue_control.h"
#include "bridge/policy/text.h"
#include "bridge/policy/time_limit.h"

namespace berth {
namespace {

using Value = Result<std::string>;

std::string_view ShortName(std::string_view key) { return key.substr(key.find('/') + 1); }

Value Whole(std::string_view value, std::uint64_t least, std::uint64_t most) {
  const auto number = text::ParseWhole(value, most);
  if (number && *number >= least) return std::to_string(*number);
  return Fail(fmt::format("use a whole number from {} to {}", least, most));
}

Value IdOrName(std::string_view value) {
  if (Value number = Whole(value, 0, kMostId)) return number;
  // What starts like a number is a mistyped one.
  const bool is_name =
      (std::isalpha(static_cast<unsigned char>(value[0])) != 0 || value[0] == '_') &&
      value.size() <= 256 && value.find_first_of(":,\"'") == value.npos;
  if (is_name) return std::string(value);
  return Fail(fmt::format("use a name, or a number from 0 to {} as `id` prints it", kMostId));
}

Value Text(std::string_view value, std::size_t longest) {
  if (value.size() <= longest) return std::string(value);
  return Fail(fmt::format("it is {} bytes long; shorten it to {}", value.size(), longest));
}

Value NameList(std::string_view value) {
  const std::string list = text::Join(text::Split(value), ",");
  if (list.empty() || list.find_first_of(" \"'") != std::string::npos) {
    return Fail("use names with no spaces or quotes in them, separated by commas");
  }
  return Text(list, 1024);
}

Value HostList(std::string_view value) {
  // The scheduler expands it on its one deciding thread, so a short text must not cost much.
  const auto nodes = ExpandHostList(value, 10'000);
  if (!nodes) return Fail(nodes.error());
  if (nodes->empty()) return Fail("use Slurm node names, as in n1,n2 or n[1-2]");
  return Text(text::Join(text::Split(value, ", "), ","), 16384);
}

// Slurm keeps the count after each `separator` in few bits, and a larger one would wrap round.
Value WithSmallCounts(Value list, std::string_view separators, std::uint32_t most) {
  if (!list) return list;
  for (std::size_t at = 0; (at = list->find_first_of(separators, at)) != list->npos;) {
    ++at;
    const std::string count = list->substr(at, list->find_first_not_of("0123456789", at) - at);
    if (!count.empty() && !text::ParseWhole(count, most)) {
      return Fail(fmt::format("use a count of at most {}", most));
    }
  }
  return list;
}

Value Exclusive(std::string_view key, std::string_view value) {
  if (const auto whole_node = text::ParseBool(value)) return *whole_node ? "none" : "ok";
  if (key.starts_with(names::kSlinkyPrefix)) return Fail("use true or false");
  std::string word = text::Lower(value);
  if (text::Contains({"none", "ok", "user", "mcs", "topo"}, word)) return word;
  return Fail("use none (the whole node), ok (share with anyone), user, mcs or topo");
}

Value Cpus(std::string_view value) {
  const auto amount = ParseQuantity(value);
  if (amount && amount->milli > 0 && amount->RoundedUp() <= kMostCpus) {
    return std::to_string(amount->RoundedUp());
  }
  return Fail(fmt::format("use a number of CPUs from 1 to {}", kMostCpus));
}

Value Mebibytes(std::string_view value) {
  const auto amount = ParseQuantity(value);
  if (!amount || amount->milli <= 0) return Fail("use a quantity such as 512Mi or 4Gi");
  return std::to_string((amount->RoundedUp() + (1 << 20) - 1) >> 20);
}

Value GresList(std::string_view value) {
  const auto list = ParseGres(value);
  if (!list) return Fail(list.error());
  std::vector<std::string> items;
  for (const Gres& gres : *list) {
    // Slurm multiplies it by the number of nodes.
    if (gres.count > 1ULL << 46) return Fail("use a count of at most 65536G");
    items.push_back(FormatGres(gres));
  }
  return Text(text::Join(items, ","), 1024);
}

Value Canonical(std::string_view key, std::string_view value) {
  if (text::HasControlCharacter(value)) return Fail("remove the line break or control character");
  switch (SettingOf(key).value()) {
    case Setting::kPartition:
    case Setting::kReservation:
      return NameList(value);
    case Setting::kLicenses:
      return WithSmallCounts(NameList(value), ":=", INT32_MAX);
    case Setting::kQos:  // Slurm ignores the case of these two.
      return NameList(text::Lower(value));
    case Setting::kAccount:
      return Text(text::Lower(value), 1024);
    case Setting::kConstraints:
    case Setting::kPrefer:
      return WithSmallCounts(Text(value, 1024), "*", kMostNodes);
    case Setting::kWckey:
    case Setting::kJobName:
      return Text(value, 1024);
    case Setting::kComment:  // Berth's mark takes the rest of Slurm's 1024 bytes.
      return Text(value, 500);
    case Setting::kWorkingDir:
      return value.starts_with('/') ? Text(value, 1024) : Fail("use an absolute path");
    case Setting::kRequiredNodes:
    case Setting::kExcludedNodes:
      return HostList(value);
    case Setting::kUserId:
    case Setting::kGroupId:
      return IdOrName(value);
    case Setting::kPriority:
      return Whole(value, 0, kMostId);
    case Setting::kTimeLimit:
      return ParseTimeLimit(value).map([](std::uint32_t limit) { return std::to_string(limit); });
    case Setting::kSegment:
    case Setting::kMinNodes:
    case Setting::kMaxNodes:
      return Whole(value, 1, kMostNodes);
    case Setting::kExclusive:
      return Exclusive(key, value);
    case Setting::kGres:
      return GresList(value);
    case Setting::kCpus:
      return Cpus(value);
    case Setting::kMemory:
      return Mebibytes(value);
    case Setting::kGang:
      if (value == "true" || value == "false") return std::string(value);
      return Fail("use \"true\" or \"false\"");
    case Setting::kPool:
      if (const auto pools = text::ParseBool(value)) return *pools ? "true" : "false";
      return Fail("use \"true\" or \"false\"");
    case Setting::kBeforeTimeLimit:
      if (text::Contains({"replace", "none"}, text::Lower(value))) return text::Lower(value);
      return Fail("use replace or none");
    case Setting::kNice:
      return ParseNice(value).map([](std::int32_t nice) { return std::to_string(nice); });
    case Setting::kDependency:
      return ParseDependency(value);
    case Setting::kBegin:
      return ParseBegin(value, Time()).map([&](const Begin&) { return text::Lower(value); });
    case Setting::kParentJob:
      if (Value id = Whole(value, 1, kMostId)) return id;
      return Fail("use a job's numeric id, the value of $SLURM_JOB_ID, or \"\" for no job");
    case Setting::kParentPlacement:
      if (text::Contains({"beside", "inside", "anywhere"}, text::Lower(value)))
        return text::Lower(value);
      return Fail("use beside, inside or anywhere");
  }
  return Fail("Berth does not read it");
}

// Slurm's K, M and G are powers of 1024.
std::optional<std::uint64_t> GresCount(std::string_view word) {
  const std::size_t suffix = std::string_view("kKmMgG").find(word.back());
  const bool scaled = suffix != std::string_view::npos;
  const auto count = text::ParseWhole(word.substr(0, word.size() - (scaled ? 1 : 0)), 1ULL << 62);
  const std::size_t shift = scaled ? 10 * (suffix / 2 + 1) : 0;
  if (!count || *count > (1ULL << 62) >> shift) return {};
  return *count << shift;
}

}  // namespace

std::optional<Setting> SettingOf(std::string_view key) {
  for (const auto& spelling : names::kSpellings) {
    if (spelling.key == key) return spelling.setting;
  }
  return {};
}

std::string_view KeyOf(Setting setting) {
  for (const auto& spelling : names::kSpellings) {
    if (spelling.setting == setting) return spelling.key;
  }
  return {};
}

std::optional<Setting> SettingNamed(std::string_view name) {
  for (const auto& spelling : names::kSpellings) {
    if (spelling.key == name || ShortName(spelling.key) == name) return spelling.setting;
  }
  return {};
}

Result<std::string> CanonicalValue(std::string_view key, std::string_view value) {
  if (text::Trim(value).empty()) return "";
  Value canonical = Canonical(key, text::Trim(value));
  if (canonical) return canonical;
  return Fail(fmt::format("annotation {} is {}: {}", key, text::Quote(value), canonical.error()));
}

std::optional<std::string> IntendedKey(std::string_view key) {
  if (SettingOf(key) || std::ranges::count(names::kWrittenByBinding, key) > 0) return {};
  if (key == names::kLimits || key == names::kDefaultRequests) return {};
  const std::string_view prefix = key.substr(0, key.find('/') + 1);
  const bool known_prefix = prefix == names::kSunkPrefix || prefix == names::kSlinkyPrefix ||
                            prefix == names::kBerthPrefix;
  if (!known_prefix) {
    for (const auto& spelling : names::kSpellings) {
      if (ShortName(spelling.key) == ShortName(key) && text::Distance(spelling.key, key) <= 3) {
        return std::string(spelling.key);
      }
    }
    return {};
  }
  // The nearest name of any dialect, in the user's own if it has that setting.
  std::vector<std::string> short_names;
  for (const auto& spelling : names::kSpellings) short_names.emplace_back(ShortName(spelling.key));
  const Setting meant = SettingNamed(text::Nearest(ShortName(key), short_names)).value();
  for (const auto& spelling : names::kSpellings) {
    if (spelling.setting == meant && spelling.key.starts_with(prefix)) {
      return std::string(spelling.key);
    }
  }
  return std::string(KeyOf(meant));
}

std::string Suggest(std::string_view key, const std::string& intended) {
  const std::string_view name = ShortName(key);
  const bool is_near = std::ranges::any_of(names::kSpellings, [&](const auto& spelling) {
    return text::Distance(name, ShortName(spelling.key)) <=
           std::max<std::size_t>(name.size() / 3, 2);
  });
  return is_near ? "did you mean " + intended + "?" : "Berth has no setting like it";
}

Result<std::vector<Gres>> ParseGres(std::string_view list) {
  const auto bad = Fail("use NAME[:TYPE][:COUNT], as in gpu:h100:2, and each GPU entry once");
  std::vector<Gres> all;
  bool has_gpus = false;
  for (const std::string& item : text::Split(list)) {
    const bool prefixed = item.starts_with("gres/") || item.starts_with("gres:");
    std::vector<std::string> words = text::Split(item.substr(prefixed ? 5 : 0), ":=");
    Gres gres;
    if (const auto count = words.size() > 1 ? GresCount(words.back()) : std::nullopt) {
      gres.count = *count;
      words.pop_back();
    } else if (item.find('=') != std::string::npos) {
      return bad;
    }
    if (words.empty() || words.size() > 2 || words[0] == "gres" ||
        !std::all_of(words.begin(), words.end(), text::IsLabelValue)) {
      return bad;
    }
    gres.name = text::Lower(words[0]) == "gpu" ? "gpu" : words[0];
    if (words.size() == 2) gres.type = words[1];
    if (gres.name == "gpu" && (std::exchange(has_gpus, true) || gres.count > kMostGpus)) return bad;
    all.push_back(std::move(gres));
  }
  if (all.empty()) return bad;
  return all;
}

std::string FormatGres(const Gres& gres) {
  return fmt::format("{}{}{}:{}", gres.name, gres.type.empty() ? "" : ":", gres.type, gres.count);
}

}  // namespace berth
