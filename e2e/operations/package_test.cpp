#include <gmock/gmock.h>

#include "e2e/support/installed.h"

namespace berth::e2e {
namespace {

using testing::HasSubstr;
using Packages = InstalledTest;

TEST_F(Packages, RunAPodFromOutsideTheCheckout) {
  const std::string folder = ScratchFolder();
  const std::string settings = BERTH_BUILD_FOLDER "/CPackConfig.cmake";
  RunHere({"cpack", "--config", settings, "-B", folder});
  const auto package = [&](const std::string& name) {
    return Split(RunHere({"find", folder, "-maxdepth", "1", "-name", name + "_*.deb"}), '\n').at(0);
  };
  const auto needs = [&](const std::string& name) {
    return RunHere({"dpkg-deb", "--field", package(name), "Depends"});
  };
  EXPECT_THAT(needs("berth-guard"), AllOf(HasSubstr("bash (>= 4.4)"), Not(HasSubstr("slurm")),
                                          Not(HasSubstr("libcurl"))));
  EXPECT_THAT(needs("berth"), HasSubstr("libslurm"));
  EXPECT_THAT(needs("kubectl-berth"), Not(HasSubstr("slurm")));
  for (const char* name : {"berth", "berth-guard", "kubectl-berth"}) {
    RunHere({"dpkg-deb", "--extract", package(name), folder + "/root"});
  }
  RunMainJobFrom(folder + "/root/usr");
}

}  // namespace
}  // namespace berth::e2e
