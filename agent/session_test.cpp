#include "agent/session.h"

#include <gmock/gmock.h>
#include <rapidcheck.h>
#include <unistd.h>

#include <fstream>
#include <protozero/pbf_writer.hpp>

namespace berth::agent {
namespace {

constexpr const char* kMark =
    "berth/1 by=berth.1 key=u job=7 node=n1 uid=u cores=1,2 threads=1 burst=main:0,capped:500";

// A protobuf field that holds text or a message.
std::string In(int field, const std::string& value) {
  std::string message;
  protozero::pbf_writer(message).add_string(field, value);
  return message;
}

std::string PodField(const std::string& mark = kMark, const std::string& cgroup = "") {
  return In(1, In(1, "sandbox") + In(3, "u") + In(4, "team") +
                   In(6, In(1, "berth.slurm/placeholder") + In(2, mark)) + In(8, In(3, cgroup)));
}

std::string ContainerField(const std::string& name) {
  return In(2, In(1, "id-" + name) + In(2, "sandbox") + In(3, name));
}

std::string CallOf(const std::string& method, const std::string& payload) {
  return Frame({Channel::kPlugin, 5, Message::Type::kRequest, In(2, method) + In(3, payload)});
}

std::string AnswerOf(const std::string& payload) {
  return Frame({Channel::kPlugin, 5, Message::Type::kResponse, EncodeResponse(payload)});
}

class Sessions : public testing::Test {
 protected:
  ~Sessions() override { std::filesystem::remove_all(options_.cgroup_root); }

  Pinner MakePinner() const { return {options_, {{0}, {1}, {2}, {3}}}; }
  std::string Create(const std::string& pod, const std::string& container = "main") const {
    const Pinner pinner = MakePinner();
    return Session(pinner).Hear(CallOf("CreateContainer", pod + ContainerField(container))).value();
  }
  static std::string Pinned(std::optional<std::int64_t> quota) {
    return AnswerOf(EncodeAdjustment({"", "1,2", quota}));
  }
  std::filesystem::path Put(const std::string& name, const std::string& content) const {
    const std::filesystem::path path = options_.cgroup_root / name;
    std::filesystem::create_directories(path.parent_path());
    std::ofstream(path) << content;
    return path;
  }
  static std::string LineOf(const std::filesystem::path& path) {
    std::string line;
    std::getline(std::ifstream(path), line);
    return line;
  }

  PinnerOptions options_{.lets_pods_burst = true,
                         .cgroup_root = testing::TempDir() + "cgroups-" + std::to_string(getpid())};
};

TEST_F(Sessions, OnlyAQuotaOfBerthsIsRaisedAndNeverBeyondTheUsersOwn) {
  EXPECT_EQ(Create(PodField()), Pinned(200'000));
  EXPECT_EQ(Create(PodField(), "capped"), Pinned(50'000));
  EXPECT_EQ(Create(PodField(), "other"), Pinned(std::nullopt));
  options_.lets_pods_burst = false;
  EXPECT_EQ(Create(PodField()), Pinned(std::nullopt));
}

TEST_F(Sessions, OnlyThisBerthsMarkForThisPodCounts) {
  for (const char* mark :
       {"", "berth/1 by=berth.1 key=v job=7 uid=v cores=1",
        "berth/1 by=berth.1 key=pool-1 job=7 cores=1",
        "berth/1 by=berth2.1 key=u job=7 uid=u cores=1", "berth/1 by=berth.1 key=u job=7 uid=u"}) {
    EXPECT_EQ(Create(PodField(mark)), AnswerOf("")) << mark;
  }
  options_.namespaces = {"elsewhere"};
  EXPECT_EQ(Create(PodField()), AnswerOf(""));
}

TEST_F(Sessions, ThePodsOwnQuotaIsRaisedFirstOrElseTheContainersStays) {
  EXPECT_EQ(Create(PodField(kMark, "/kubepods/pod1")), Pinned(std::nullopt));
  const auto v1 = Put("cpu/kubepods/pod1/cpu.cfs_quota_us", "10000\n");
  Put("cpu/kubepods/pod1/cpu.cfs_period_us", "100000\n");
  EXPECT_EQ(Create(PodField(kMark, "/kubepods/pod1")), Pinned(200'000));
  EXPECT_EQ(LineOf(v1), "200000");

  Put("cgroup.controllers", "cpu");
  for (const auto& [before, after] :
       {std::pair("5000 50000", "100000 50000"), {"max 100000", "max 100000"}}) {
    const auto v2 = Put(
        "kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod1.slice/cpu.max", before);
    EXPECT_EQ(Create(PodField(kMark, "kubepods-burstable-pod1.slice")), Pinned(200'000));
    EXPECT_EQ(LineOf(v2), after);
  }
}

TEST_F(Sessions, RunningContainersArePutRightOnceAllPartsHaveCome) {
  const Pinner pinner = MakePinner();
  Session session(pinner);
  const std::string more = "\x18\x01";
  EXPECT_EQ(session.Hear(CallOf("Synchronize", ContainerField("main") + more)),
            AnswerOf(EncodeUpdates({}, true)));
  EXPECT_FALSE(session.IsAtWork());
  const std::string update = AnswerOf(EncodeUpdates({{"id-main", "1,2", 200'000}}, false));
  EXPECT_EQ(session.Hear(CallOf("Synchronize", PodField())), update);
  EXPECT_TRUE(session.IsAtWork());
  EXPECT_EQ(session.Hear(CallOf("UpdateContainer", PodField() + ContainerField("main"))), update);
}

TEST_F(Sessions, AMalformedCallGetsAnErrorAndARefusalEndsTheSession) {
  const Pinner pinner = MakePinner();
  Session session(pinner);
  const std::string reply = session.Hear(CallOf("CreateContainer", "\x0a\x7f")).value();
  EXPECT_THAT(DecodeOutcome(Deframer().Feed(reply)->at(0).body).error(),
              testing::HasSubstr("no valid protobuf"));
  EXPECT_EQ(
      session
          .Hear(Frame({Channel::kRuntime, 1, Message::Type::kResponse, EncodeResponse(Fail("no"))}))
          .error(),
      "the runtime refuses: no");
}

TEST_F(Sessions, ADamagedCallGetsOneWholeAnswer) {
  const Pinner pinner = MakePinner();
  EXPECT_TRUE(rc::check([&](const std::vector<std::pair<std::uint16_t, char>>& damage) {
    std::string body = In(2, "CreateContainer") + In(3, PodField() + ContainerField("main"));
    for (std::size_t i = 0; i < damage.size() % 4; ++i)
      body[damage[i].first % body.size()] = damage[i].second;
    const auto reply =
        Session(pinner).Hear(Frame({Channel::kPlugin, 5, Message::Type::kRequest, body}));
    RC_ASSERT(Deframer().Feed(reply.value()).value().size() == 1U);
  }));
}

}  // namespace
}  // namespace berth::agent
