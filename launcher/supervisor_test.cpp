// The real program, with scripts for builds.

#include <gmock/gmock.h>
#include <sys/wait.h>

#include <csignal>

#include "bridge/http/testing/fixtures.h"
#include "bridge/model/file.h"
#include "launcher/build.h"

namespace berth::launcher {
namespace {

// It is accepted while the file `controller` names a release that is not older than its own.
constexpr std::string_view kFakeProgram = R"sh(#!/bin/bash
own=$(basename "${0%/*}") top=${0%/*/*}
case $1 in
  --version) echo "for $own" ;;
  controller)
    [[ ! $(<"$top/controller") < $own ]] || { echo refused >&2; exit 1; }
    echo "# Slurm $(<"$top/controller").1" ;;
  doctor) cat "$SLURM_CONF"; exit 7 ;;
  *)
    trap 'echo "$own stops" >>"$top/log"; exit 0' TERM
    echo "$own starts $(grep -c TLS "$SLURM_CONF")" >>"$top/log"
    [[ $1 != -D ]] || touch "$top/sack.socket"
    while kill -0 "$PPID"; do sleep 0.02; done ;;
esac
)sh";

class Launcher : public testing::Test {
 protected:
  Launcher() {
    for (const std::string release : {"24.11", "26.05"}) {
      std::filesystem::create_directory(folder_.Path() + "/" + release);
      for (const char* program : {"/berth-scheduler", "/sackd"})
        folder_.Write(release + program, std::string(kFakeProgram));
    }
    std::filesystem::create_directory(folder_.Path() + "/26.05/lib");
    folder_.Write("controller", "24.11");
  }
  ~Launcher() override { Stop(); }

  Command With(std::vector<std::string> words) const {
    words.insert(words.begin(), BERTH_LAUNCHER);
    return {.words = words,
            .variables = {{"BERTH_BUILDS", folder_.Path()},
                          {"BERTH_ASK_CONTROLLER_EVERY", "100ms"},
                          {"BERTH_SLURM_CONF_LINES", "TLSType=tls/none"},
                          {"RUNTIME_DIRECTORY", folder_.Path()},
                          {"SLURM_CONF", ""},
                          {"SLURM_CONF_SERVER", "127.0.0.1"}}};
  }

  void ExpectLog(const std::string& expected) const {
    const auto read = [&] { return ReadSmallFile(folder_.Path() + "/log").value_or(""); };
    EXPECT_TRUE(http::testing::Eventually([&] { return read() == expected; })) << read();
  }

  int Stop() {
    int status = -1;
    if (pid_ > 0 && kill(pid_, SIGTERM) == 0) waitpid(std::exchange(pid_, 0), &status, 0);
    return status;
  }

  const http::testing::ScratchFolder folder_;
  pid_t pid_ = 0;
};

TEST_F(Launcher, FollowsAnUpgradeAndARollbackAndStopsGently) {
  pid_ = StartProgram(With({"berth-scheduler"})).value();
  std::string log = "24.11 starts 1\n";
  ExpectLog(log);
  folder_.Write("controller", "26.05");
  ExpectLog(log += "24.11 stops\n26.05 starts 1\n");
  folder_.Write("controller", "25.11");
  ExpectLog(log += "26.05 stops\n24.11 starts 1\n");
  EXPECT_EQ(Stop(), 0);
  ExpectLog(log + "24.11 stops\n");
}

TEST_F(Launcher, SackdIsReadyOnceItIsTheChosenOneAndNeedsNoCertificate) {
  pid_ = StartProgram(With({"sackd"})).value();
  ASSERT_TRUE(http::testing::Eventually(
      [&] { return std::filesystem::exists(folder_.Path() + "/ready"); }));
  EXPECT_EQ(ReadSmallFile(folder_.Path() + "/log"),
            "26.05 starts 0\n26.05 stops\n24.11 starts 0\n");
}

TEST_F(Launcher, WithNoAnswerItSaysWhatToBuildAndStillRunsTheNewest) {
  folder_.Write("controller", "23.11");
  const auto output =
      OutputOf(With({"berth-scheduler", "doctor"}), Seconds(60), Streams::kOutputAndErrors);
  for (const std::string& words :
       {std::string("exited with status 7"), std::string("for 24.11 exited with status 1: refused"),
        std::string("builds for Slurm 24.11 and 26.05"), std::string("--build-arg BASE_IMAGE"),
        "PluginDir=\"" + folder_.Path() + "/26.05/lib\""}) {
    EXPECT_THAT(output.error(), testing::HasSubstr(words));
  }
}

TEST_F(Launcher, NamesEveryBuildWithoutAskingTheController) {
  std::filesystem::remove(folder_.Path() + "/controller");
  EXPECT_EQ(OutputOf(With({"berth-scheduler", "--version"}), Seconds(60)),
            "for 26.05\nfor 24.11\n");
}

}  // namespace
}  // namespace berth::launcher
