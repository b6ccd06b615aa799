// The watch and the lease, against stand-ins for the API server.
#include <gmock/gmock.h>

#include <atomic>
#include <deque>
#include <mutex>
#include <nlohmann/json.hpp>

#include "bridge/http/testing/fixtures.h"
#include "bridge/kube/codec.h"
#include "bridge/kube/lease.h"
#include "bridge/kube/pause.h"
#include "bridge/kube/watch.h"

namespace berth::kube {
namespace {

using http::testing::Eventually;
using nlohmann::json;
using std::chrono::steady_clock;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

std::string Object(const std::string& name, int version) {
  return DumpJson({{"metadata", {{"name", name}, {"resourceVersion", std::to_string(version)}}}});
}

std::string Event(const std::string& type, const std::string& object) {
  return R"({"type":")" + type + R"(","object":)" + object + "}\n";
}

Response Page(const std::string& item, int version, const std::string& next = "") {
  return {200, R"({"metadata":{"resourceVersion":")" + std::to_string(version) +
                   R"(","continue":")" + next + R"("},"items":[)" + item + "]}"};
}

// Plays answers in order, cut into small pieces, and records what a watch makes of them.
class Script final : public Client {
 public:
  explicit Script(std::deque<Response> answers, std::size_t piece = 7)
      : answers_(std::move(answers)), piece_(piece) {
    const auto note = [this](const std::string& verb) {
      return [this, verb](const json& object) {
        seen.push_back(verb + " " + TextOf(Field(object, "metadata", "name")));
      };
    };
    const std::jthread watch = StartWatch(
        *this, "/pods?a=b",
        {.on_listing = [this] { seen.emplace_back("listing"); },
         .on_item = note("item"),
         .on_listed = [this] { seen.emplace_back("listed"); },
         .on_changed = note("changed"),
         .on_deleted = note("deleted"),
         .on_health = [this](const Response& response) { health.push_back(response.status); }});
    EXPECT_TRUE(Eventually([this] { return exhausted_.load(); }));
  }

  Response Send(const Request&) override { return {}; }
  std::string DefaultNamespace() const override { return ""; }

  Response Stream(const std::string& path, const std::function<bool(std::string_view)>& on_data,
                  std::stop_token stop) override {
    paths.push_back(path);
    if (answers_.empty()) {
      exhausted_ = true;
      Pause(Seconds(600), stop);
      return {};
    }
    const Response answer = answers_.front();
    answers_.pop_front();
    for (std::size_t at = 0; answer.Ok() && at < answer.body.size(); at += piece_) {
      if (!on_data(answer.body.substr(at, piece_))) break;
    }
    return answer.Ok() ? Response{.status = 200} : answer;
  }

  std::vector<std::string> seen;
  std::vector<std::string> paths;
  std::vector<int> health;

 private:
  std::deque<Response> answers_;
  const std::size_t piece_;
  std::atomic<bool> exhausted_ = false;
};

TEST(Watch, ListsInPagesAndResumesFromTheLastBookmarkHoweverTheStreamIsCut) {
  for (const std::size_t piece : {1, 2, 7, 64, 4096}) {
    const Script script({Page(Object("a", 1), 5, "x/y"),
                         Page(Object("b", 2), 5),
                         {200, Event("ADDED", Object("c", 6)) + Event("MODIFIED", Object("a", 7)) +
                                   Event("DELETED", Object("b", 8)) +
                                   Event("BOOKMARK", Object("", 9)) + R"({"type":"ADD)"}},
                        piece);
    EXPECT_THAT(script.seen, ElementsAre("listing", "item a", "item b", "listed", "changed c",
                                         "changed a", "deleted b"));
    EXPECT_THAT(script.paths,
                ElementsAre("/pods?a=b&limit=500&timeoutSeconds=30", HasSubstr("&continue=x%2Fy"),
                            HasSubstr("resourceVersion=5&"), HasSubstr("resourceVersion=9&")));
  }
}

TEST(Watch, ListsAgainWhenItsVersionIsOfNoUse) {
  const std::vector<Response> endings = {
      {410},
      {200, Event("ERROR", R"({"code":410})") + Event("ADDED", Object("late", 9))},
      {504, R"({"details":{"causes":[{"reason":"ResourceVersionTooLarge"}]}})"},
      {200, "not JSON\n"}};
  for (const Response& ending : endings) {
    const Script script({Page(Object("a", 1), 5), ending, Page(Object("b", 2), 20)}, 4096);
    EXPECT_THAT(script.seen,
                ElementsAre("listing", "item a", "listed", "listing", "item b", "listed"));
    EXPECT_THAT(script.paths.back(), HasSubstr("resourceVersion=20&"));
  }
}

TEST(Watch, NeverCallsABrokenListWhole) {
  const Script script({Page(Object("a", 1), 5, "more"), {410}, {200, "{}"}, Page("", 6)});
  EXPECT_THAT(script.seen, ElementsAre("listing", "item a", "listing", "listing", "listed"));
  EXPECT_THAT(script.health, ElementsAre(410, 0, 200));
}

TEST(Watch, WaitsAsToldAfterOtherFailuresAndKeepsItsPlace) {
  const auto started = steady_clock::now();
  const Script script({Page("", 5),
                       {0, "refused"},
                       {429, "", Seconds(1)},
                       {200, Event("ERROR", R"({"code":500})")},
                       {200, Event("ADDED", Object("a", 6))}});
  EXPECT_GE(steady_clock::now() - started, Duration(100 + 1000 + 400));
  EXPECT_THAT(script.seen, ElementsAre("listing", "listed", "changed a"));
  EXPECT_THAT(script.health, ElementsAre(200, 0, 429, 500, 200));
}

struct LeaseStore {
  std::mutex mutex;
  json lease;
  int version = 0;
};

class Replica final : public Client {
 public:
  Replica(LeaseStore& store, const std::string& identity, Duration lease_duration = Seconds(600))
      : store_(store) {
    elector = Elector::Start(*this,
                             {.ns = "ns",
                              .name = "berth",
                              .identity = identity,
                              .lease_duration = lease_duration,
                              .renew_deadline = lease_duration / 2,
                              .retry_period = Duration(10),
                              .can_work = [this] { return able.load(); }},
                             [this](const Response&) { ++attempts_; });
  }
  ~Replica() override { elector.reset(); }

  Response Send(const Request& request) override {
    while (frozen) std::this_thread::sleep_for(Duration(5));
    if (cut_off) return {};
    const std::lock_guard lock(store_.mutex);
    if (request.method != "POST" && store_.lease.is_null()) return {404};
    if (request.method == "GET") return {200, DumpJson(store_.lease)};
    const json sent = ParseJson(request.body).value();
    if (Field(sent, "metadata", "resourceVersion") !=
        Field(store_.lease, "metadata", "resourceVersion")) {
      return {409};
    }
    store_.lease = sent;
    store_.lease["metadata"]["resourceVersion"] = std::to_string(++store_.version);
    return {200, DumpJson(store_.lease)};
  }
  Response Stream(const std::string&, const std::function<bool(std::string_view)>&,
                  std::stop_token) override {
    return {};
  }
  std::string DefaultNamespace() const override { return ""; }

  bool Leads() const {
    return Eventually([this] { return elector->Term() != 0; });
  }
  bool StaysStandby() const {
    const int until = attempts_ + 5;
    return Eventually([&] { return attempts_ >= until; }) && elector->Term() == 0;
  }

  std::atomic<bool> able = true;
  std::atomic<bool> cut_off = false;
  std::atomic<bool> frozen = false;
  std::unique_ptr<Elector> elector;

 private:
  LeaseStore& store_;
  std::atomic<int> attempts_ = 0;
};

TEST(Lease, PassesFromALeaderThatCannotWorkOnlyToAStandbyThatCan) {
  LeaseStore store;
  Replica first(store, "first");
  ASSERT_TRUE(first.Leads());
  Replica second(store, "second", Seconds(1));
  first.able = second.able = false;
  const auto patience_over = steady_clock::now() + Seconds(1);
  while (steady_clock::now() < patience_over) ASSERT_TRUE(second.StaysStandby());
  EXPECT_EQ(first.elector->Term(), 1U);

  second.able = true;
  EXPECT_TRUE(second.Leads());
  EXPECT_EQ(first.elector->Term(), 0U);
}

TEST(Lease, PassesAtOnceFromALeaderThatExits) {
  LeaseStore store;
  Replica first(store, "first");
  ASSERT_TRUE(first.Leads());
  Replica second(store, "second");
  EXPECT_TRUE(second.StaysStandby());
  EXPECT_EQ(first.elector->Term(), 1U);
  first.elector.reset();
  EXPECT_TRUE(second.Leads());
  const std::lock_guard lock(store.mutex);
  EXPECT_EQ(NumberOf(Field(store.lease, "spec", "leaseTransitions")), 1);
}

TEST(Lease, AFrozenLeaderLapsesBeforeAnotherTakesOverAndReturnsInANewTerm) {
  LeaseStore store;
  Replica first(store, "first", Seconds(2));
  ASSERT_TRUE(first.Leads());
  const std::uint64_t old_term = first.elector->Term();
  first.frozen = true;
  Replica second(store, "second");
  EXPECT_TRUE(second.Leads());
  EXPECT_EQ(first.elector->Term(), 0U);
  first.frozen = false;
  EXPECT_TRUE(first.StaysStandby());
  second.elector.reset();
  EXPECT_TRUE(Eventually([&] { return first.elector->Term() > old_term; }));
}

TEST(Lease, ARestartedLeaderTakesItsOwnLeaseBackAtOnce) {
  LeaseStore store;
  Replica crashed(store, "same");
  ASSERT_TRUE(crashed.Leads());
  crashed.cut_off = true;
  crashed.elector.reset();
  EXPECT_TRUE(Replica(store, "same").Leads());
}

TEST(Lease, DeletingItDoesNotMakeTwoLeaders) {
  LeaseStore store;
  Replica first(store, "first");
  ASSERT_TRUE(first.Leads());
  const Replica second(store, "second");
  ASSERT_TRUE(second.StaysStandby());
  first.cut_off = true;
  {
    const std::lock_guard lock(store.mutex);
    store.lease = json();
  }
  EXPECT_TRUE(second.StaysStandby());
  first.cut_off = false;
  EXPECT_TRUE(Eventually([&] { return first.elector->Term() == 2; }));
}

}  // namespace
}  // namespace berth::kube
