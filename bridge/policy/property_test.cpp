#include <fmt/core.h>
#include <gtest/gtest.h>
#include <rapidcheck.h>

#include "bridge/model/hostlist.h"
#include "bridge/policy/plan.h"
#include "bridge/policy/settings.h"
#include "bridge/policy/text.h"

namespace berth {
namespace {

int Below(int limit) { return *rc::gen::resize(100, rc::gen::inRange(0, limit)); }

std::string OneOf(const std::vector<std::string>& words) {
  return words[Below(static_cast<int>(words.size()))];
}

// Pieces that parsers care about, in any order.
std::string Soup(const std::vector<std::string>& pieces, int most) {
  std::string text;
  for (int count = Below(most + 1); count > 0; --count) text += OneOf(pieces);
  return text;
}

TEST(Property, HostListsExpandToTheNamesTheyAbbreviate) {
  EXPECT_TRUE(rc::check([] {
    const int first = Below(120);
    const int last = first + Below(20);
    const int width = 1 + Below(4);
    std::vector<std::string> names{"login"};
    for (const int rack : {1, 3}) {
      for (int n = first; n <= last; ++n)
        names.push_back(fmt::format("r{}n{:0{}}-ib", rack, n, width));
    }
    RC_ASSERT(
        ExpandHostList(fmt::format("login, r[1,3]n[{:0{}}-{}]-ib", first, width, last)).value() ==
        names);
    RC_ASSERT(ExpandHostList(text::Join(names, ",")).value() == names);
  }));
}

TEST(Property, TimesAndDurationsAddUp) {
  EXPECT_TRUE(rc::check([] {
    const int hours = Below(24);
    const int minutes = Below(60);
    const int seconds = Below(60);
    const int total = (hours * 60 + minutes) * 60 + seconds;
    RC_ASSERT(ParseDuration(fmt::format("{}h{}m{}s", hours, minutes, seconds)).value().count() ==
              total * 1000);
    RC_ASSERT(CanonicalValue(KeyOf(Setting::kTimeLimit),
                             fmt::format("1-{}:{:02}:{:02}", hours, minutes, seconds))
                  .value() == std::to_string(1440 + (total + 59) / 60));
  }));
}

TEST(Property, AValueIsRefusedByNameOrHasNoControlCharacter) {
  EXPECT_TRUE(rc::check([] {
    const std::string value = Soup({"1", "0", "99999999999", "-", ":", ",", " ", "[", "]", "=",
                                    "\n", "gpu", "Gi", "/", "\xff", "."},
                                   6);
    for (const auto& [key, setting] : names::kSpellings) {
      const auto canonical = CanonicalValue(key, value);
      RC_ASSERT(!text::HasControlCharacter(canonical ? *canonical : canonical.error()));
      if (!canonical) RC_ASSERT(canonical.error().find(key) != std::string::npos);
    }
  }));
}

TEST(Property, AConfigurationIsRefusedByFileOrReadsBackTheSame) {
  EXPECT_TRUE(rc::check([] {
    const std::string yaml =
        Soup({"profileConfig:\n p:\n  ", "tags: ", "scheduler: ", "name: ", "a", "b,c", "{", "}",
              "[", "]", "\n", "\r\n", "&x ", "*x", "<<: ", "'", "~", "#"},
             7);
    const auto config = ParseConfig({{"c.yaml", yaml}});
    if (!config) {
      RC_ASSERT(config.error().starts_with("c.yaml:"));
      return;
    }
    const Config again = ParseConfig({{"printed", FormatConfig(*config)}}).value();
    RC_ASSERT(again.profiles == config->profiles &&
              again.scheduler.names == config->scheduler.names);
  }));
}

TEST(Property, NoMixOfSourcesEscapesAProfile) {
  const Config config = ParseConfig({{"c.yaml", R"(
profileConfig:
  open: {}
  tenant:
    pod: {metadata: {annotations: {sunk.coreweave.com/account: lab}}}
    allow: {userIds: 10-19, groupIds: 10-19, partitions: [a, b]}
    denyAnnotations: [priority]
)"}})
                            .value();
  const Namespace imposed{"ns", {{std::string(names::kProfile), "tenant"}}};
  int planned = 0;
  const auto annotations = [] {
    const std::pair<const char*, std::vector<std::string>> choices[] = {
        {"user-id", {"10", "019", "15", "0", ""}},
        {"group-id", {"", "", "10", "0"}},
        {"partition", {"a", "b, a", "a,c", ""}},
        {"account", {"lab", "other"}},
        {"priority", {"", "", "", "9"}}};
    StringMap map;
    for (const auto& [name, values] : choices) {
      const auto prefix = Below(2) ? names::kSunkPrefix : names::kSlinkyPrefix;
      map[std::string(prefix) + name] = OneOf(values);
    }
    return map;
  };
  EXPECT_TRUE(rc::check([&] {
    const Pod pod{.labels = {{std::string(names::kProfile), "open"}},
                  .annotations = annotations(),
                  .grace_period = Seconds(1),
                  .requests = {{"cpu", {1}}, {"memory", {1}}}};
    const StringMap job = annotations();
    const Job parent{.user_id = static_cast<std::uint32_t>(Below(20)),
                     .group_id = 10,
                     .account = "other",
                     .partition = OneOf({"a", "c"})};
    Surroundings around{.default_partition = OneOf({"a", "c", ""}), .ns = &imposed};
    if (Below(2)) around.owners = {{"Job", job}};
    if (Below(3) == 0) around.parent = &parent;
    const auto plan = PlanPlaceholder(config, pod, around);
    if (!plan) return;
    ++planned;
    const JobRequest& request = plan->request;
    RC_ASSERT(request.user_id / 10 == 1U && request.group_id / 10 == 1U);
    RC_ASSERT(request.account == "lab" && !request.priority);
    RC_ASSERT(text::Contains({"a", "b,a"}, request.partition));
  }));
  EXPECT_GT(planned, 0);
}

}  // namespace
}  // namespace berth
