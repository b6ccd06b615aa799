// The guard, where Slurm is installed under a prefix of its own, and a stand-in answers for Berth.

#include <gmock/gmock.h>

#include <atomic>
#include <filesystem>

#include "bridge/http/server.h"
#include "bridge/http/testing/fixtures.h"
#include "bridge/protocol/hold_path.h"
#include "bridge/protocol/hold_proof.h"
#include "e2e/support/process.h"

namespace berth::e2e {
namespace {

using testing::HasSubstr;

class Guard : public testing::Test {
 protected:
  void SetUp() override {
    for (const char* folder : {"/bin", "/sbin"})
      std::filesystem::create_directory(prefix_.Path() + folder);
    std::filesystem::copy_file("/bin/bash", prefix_.Path() + "/sbin/slurmd");
    for (const std::string command : {"scontrol", "srun"}) {
      prefix_.Write("bin/" + command, "#!/bin/sh\necho " + command + " \"$1\" \"$3\" >>" +
                                          prefix_.Path() + "/calls\n");
    }
    prefix_.Write("calls", "");
    SetSession("2147483649");
    Install("other:1 http://" + address_ + "/");
  }

  void Install(const std::string& urls) const {
    std::string text = ReadFile("scheduler/node/berth-epilog");
    const std::string blank = "hold_urls=\"\"";
    prefix_.Write("guard",
                  text.replace(text.find(blank), blank.size(), "hold_urls='" + urls + "'"));
  }

  void SetSession(const std::string& id) const {
    prefix_.Write("bin/squeue", "#!/bin/sh\necho " + id + "\n");
  }

  Words Command(const std::string& parent, const Words& variables) const {
    const Words usual = {"env",
                         "-i",
                         "SLURM_JOB_ID=7",
                         "SLURMD_NODENAME=n1",
                         "SPANK_BERTH_KEY=key",
                         "SPANK_BERTH_WAIT=1",
                         "SPANK_BERTH_NONCE=0a",
                         "SPANK_BERTH_RELEASE=" + DigestOfLine("secret"),
                         "SPANK_BERTH_HOLD=" + address_};
    return Concat(Concat(usual, variables), {parent, "-c", prefix_.Path() + "/guard; exit $?"});
  }

  // Runs the script below `parent`, with only what Slurm would give it. Returns Slurm's commands.
  std::string Run(const std::string& parent, const Words& variables) const {
    const Output output = Process(Command(parent, variables)).Wait();
    return output.status == 0 ? ReadFile(prefix_.Path() + "/calls") : "failed";
  }

  std::string RunAsEpilog(const Words& variables = {}) const {
    return Run(prefix_.Path() + "/sbin/slurmd",
               Concat({"SLURM_SCRIPT_CONTEXT=epilog_slurmd"}, variables));
  }

  const http::testing::ScratchFolder prefix_;
  std::function<std::string(const HoldQuery&)> answer_ = [](auto&) { return "released\nsecret\n"; };
  std::atomic<int> requests_ = 0;
  std::atomic<int> proven_ = 0;
  const std::unique_ptr<http::Server> berth_ =
      http::Server::Start({.listen = "127.0.0.1:0"}, [this](auto request,
                                                            const http::Reply& reply) {
        ++requests_;
        reply({200, answer_(ParseHoldQuery(request.query))});
      }).value();
  const std::string address_ = "127.0.0.1:" + std::to_string(berth_->Port());
};

TEST_F(Guard, ReleasesOnItsJobsSecret) {
  answer_ = [](const HoldQuery& query) { return query.nonce == "0a" ? "released\nsecret\n" : ""; };
  EXPECT_EQ(RunAsEpilog(), "");
  EXPECT_EQ(requests_, 1);
}

TEST_F(Guard, TakesAReleaseWithoutTheSecretForSilenceAndDrainsWithTheScontrolBesideItsSlurmd) {
  answer_ = [this](auto&) { return requests_ % 2 == 0 ? "released\n" : "released\nguess\n"; };
  EXPECT_THAT(RunAsEpilog(), HasSubstr("scontrol update State=DRAIN"));
}

TEST_F(Guard, ReleasesAJobOfAnEarlierReleaseOnTheWordAlone) {
  answer_ = [](auto&) { return "released\n"; };
  EXPECT_EQ(RunAsEpilog({"SPANK_BERTH_NONCE=", "SPANK_BERTH_RELEASE="}), "");
}

TEST_F(Guard, CallsOnlyAddressesThatItWasGivenAndDrainsForNoJobOfAUsersOwn) {
  for (const char* session : {"4711", ""}) {
    SetSession(session);
    for (const char* urls : {"", "other:1", "127.0.0.1"}) {
      Install(urls);
      EXPECT_EQ(RunAsEpilog(), "");
    }
  }
  EXPECT_EQ(requests_, 0);

  prefix_.Write(".berth-hold-endpoints", "other:1\r\n" + address_ + "\r\n");
  EXPECT_EQ(RunAsEpilog({"SPANK_BERTH_RELEASE=made-up"}), "");
  EXPECT_EQ(requests_, 1);
}

TEST_F(Guard, RunsNothingThatTheJobNames) {
  const std::string plugins = "SPANK_BERTH_PLUGINS=" + prefix_.Path() + "/lib";
  EXPECT_EQ(
      Run("/bin/bash", {"SLURM_SCRIPT_CONTEXT=prolog_slurmd", "SLURM_JOB_NUM_NODES=2", plugins}),
      "");
  answer_ = [](auto&) { return ""; };
  EXPECT_EQ(Run("/bin/bash", {"SLURM_SCRIPT_CONTEXT=epilog_slurmd", plugins}), "failed");
}

TEST_F(Guard, AsABatchScriptFindsSrunBesideThePlugins) {
  EXPECT_THAT(Run("/bin/bash", {"SLURM_JOB_NUM_NODES=2", "SPANK_BERTH_START=start",
                                "SPANK_BERTH_PLUGINS=" + prefix_.Path() + "/lib64/slurm"}),
              testing::StartsWith("srun --overlap"));
}

TEST_F(Guard, AsABatchScriptProvesItsStartUntilBerthItselfHasHeardEnough) {
  answer_ = [this](const HoldQuery& query) {
    proven_ += query.proof == ProofOfStart("start", JobId{7}, query.started_on) ? 1 : 0;
    return "released\nguess\n";
  };
  const Process script(Command("/bin/bash", {"SPANK_BERTH_START=start"}));
  Await("the script to say it again", [this] { return proven_ >= 2; });
}

class GuardOfALoan : public Guard {
 protected:
  std::string RunWithComment(const std::string& before,
                             const Words& more = {"SPANK_BERTH_HOLD="}) const {
    return RunAsEpilog(
        Concat(more, {"SLURM_JOB_COMMENT=" + before +
                      "[berth-inside/1 key=inside-7-1 by=berth wait=1 nonce=0b release=" +
                      DigestOfLine("lent") + "] epoch 7"}));
  }
};

TEST_F(GuardOfALoan, HoldsUntilBerthProvesTheReleaseOfTheLastMark) {
  answer_ = [this](const HoldQuery& query) {
    return requests_ > 2 && query.nonce == "0b" ? "released\nlent\n" : "wait\n";
  };
  EXPECT_EQ(RunWithComment("mine [berth-inside/1 key=$(reboot)] "), "");
  EXPECT_EQ(requests_, 3);
}

TEST_F(GuardOfALoan, DrainsOnlyForAMarkThatBerthMade) {
  answer_ = [](auto&) { return "released\nguess\n"; };
  SetSession("");
  EXPECT_EQ(RunWithComment(""), "");
  SetSession("'[berth-inside/1]'");
  EXPECT_THAT(RunWithComment(""), HasSubstr("scontrol update State=DRAIN"));
}

TEST_F(GuardOfALoan, IsNotCutShortByAPlaceholdersVariablesThatTheUserMadeUp) {
  SetSession("4711");
  answer_ = [this](const HoldQuery& query) {
    proven_ += query.nonce == "0b" ? 1 : 0;
    return "released\nlent\n";
  };
  EXPECT_EQ(RunWithComment("", {}), "");
  EXPECT_EQ(proven_, 1);
}

}  // namespace
}  // namespace berth::e2e
