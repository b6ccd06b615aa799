// The guard, where Slurm is installed under a prefix of its own. Nothing answers its requests.

#include <gmock/gmock.h>

#include <filesystem>

#include "bridge/http/server.h"
#include "bridge/http/testing/fixtures.h"
#include "e2e/support/process.h"

namespace berth::e2e {
namespace {

class PrefixedSlurm : public testing::Test {
 protected:
  void SetUp() override {
    for (const char* folder : {"/bin", "/sbin"})
      std::filesystem::create_directory(prefix_.Path() + folder);
    std::filesystem::copy_file("/bin/bash", prefix_.Path() + "/sbin/slurmd");
    for (const std::string command : {"scontrol", "srun"}) {
      prefix_.Write("bin/" + command, "#!/bin/sh\necho " + command + " \"$1\" \"$3\" >>" +
                                          prefix_.Path() + "/calls\n");
    }
  }

  // Runs the script below `parent`, with only what Slurm would give it. Returns Slurm's commands.
  std::string Run(const std::string& parent, const Words& variables) const {
    const auto standby =
        http::Server::Start({.listen = "127.0.0.1:0"}, [](auto, const http::Reply& reply) {
          reply({503});
        }).value();
    const Words usual = {"env",
                         "-i",
                         "SLURM_JOB_ID=7",
                         "SLURMD_NODENAME=n1",
                         "SPANK_BERTH_KEY=key",
                         "SPANK_BERTH_WAIT=1",
                         "SPANK_BERTH_HOLD=127.0.0.1:" + std::to_string(standby->Port())};
    const Output output = Process(Concat(Concat(usual, variables),
                                         {parent, "-c", "scheduler/node/berth-epilog; exit $?"}))
                              .Wait();
    return output.status == 0 ? ReadFile(prefix_.Path() + "/calls") : "failed";
  }

  const http::testing::ScratchFolder prefix_;
};

TEST_F(PrefixedSlurm, TheGuardDrainsWithTheScontrolBesideItsSlurmd) {
  EXPECT_THAT(Run(prefix_.Path() + "/sbin/slurmd", {"SLURM_SCRIPT_CONTEXT=epilog_slurmd"}),
              testing::HasSubstr("scontrol update State=DRAIN"));
}

TEST_F(PrefixedSlurm, TheGuardRunsNothingThatTheJobNames) {
  EXPECT_EQ(Run("/bin/bash", {"SLURM_SCRIPT_CONTEXT=epilog_slurmd",
                              "SPANK_BERTH_PLUGINS=" + prefix_.Path() + "/lib"}),
            "failed");
}

TEST_F(PrefixedSlurm, ABatchScriptFindsSrunBesideThePlugins) {
  EXPECT_THAT(Run("/bin/bash", {"SLURM_JOB_NUM_NODES=2",
                                "SPANK_BERTH_PLUGINS=" + prefix_.Path() + "/lib64/slurm"}),
              testing::StartsWith("srun --overlap"));
}

}  // namespace
}  // namespace berth::e2e
